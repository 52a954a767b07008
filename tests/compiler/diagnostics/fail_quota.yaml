apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: Vision}
spec:
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: spot
      resources:
      - {name: memory, nominalQuota: 1Gi, borrowingLimit: 1Gi}
      - {name: cpu, nominalQuota: 8}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech}
spec:
  cohortName: research
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - name: spot
      resources:
      - name: cpu
        nominalQuota: 8
        lendingLimit: 10
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech}
#> error[invalid-name]: `Vision` is not a valid queue name
#>   --> policy.yaml:3:18
#>  3 | metadata: {name: Vision}
#>    |                  ^^^^^^
#>    = help: use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end
#>
#> error[conflict]: flavor `spot` must list exactly the covered resources, in the same order
#>   --> policy.yaml:10:16
#> 10 |       - {name: memory, nominalQuota: 1Gi, borrowingLimit: 1Gi}
#>    |                ^^^^^^ `memory` comes here
#>  6 |   - coveredResources: [cpu, memory]
#>    |                        --- `cpu` is next among the covered resources
#>
#> error[conflict]: a borrowing limit needs a cohort to share with
#>   --> policy.yaml:10:59
#> 10 |       - {name: memory, nominalQuota: 1Gi, borrowingLimit: 1Gi}
#>    |                                                           ^^^
#>  3 | metadata: {name: Vision}
#>    |                  ------ queue `Vision` is in no cohort
#>
#> error[conflict]: cannot lend 10 out of 8
#>   --> policy.yaml:25:23
#> 25 |         lendingLimit: 10
#>    |                       ^^ lent here
#> 24 |         nominalQuota: 8
#>    |                       - all that this queue owns
#>    = help: lend at most 8
#>
#> error[duplicate]: queue `speech` is defined twice, differently
#>   --> policy.yaml:29:18
#> 29 | metadata: {name: speech}
#>    |                  ^^^^^^ defined again here
#> 15 | metadata: {name: speech}
#>    |                  ------ first defined here
#>    = help: if these are for different clusters or overlays, give one set at a time
