apiVersion: v1
kind: List
items:
  - {apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, metadata: {name: general}}
  - apiVersion: kueue.x-k8s.io/v1beta1
    kind: ClusterQueue
    metadata:
      name: batch
    spec: &team
      cohort: shared
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [cpu, memory]
          flavors:
            - name: general
              resources:
                - {name: cpu, nominalQuota: 8, lendingLimit: 0}
                - {name: memory, nominalQuota: 32Gi, lendingLimit: 0}
  - apiVersion: kueue.x-k8s.io/v1beta1
    kind: ClusterQueue
    metadata:
      name: serving
    spec:
      <<: *team
      resourceGroups:
        - coveredResources: [cpu, memory]
          flavors:
            - name: general
              resources:
                - {name: cpu, nominalQuota: 8}
                - {name: memory, nominalQuota: 32Gi}
#> warning[guarantee]: queue `serving` lends quota that it cannot take back
#>   --> fix_in_yaml.yaml:30:45
#> 30 |                 - {name: cpu, nominalQuota: 8}
#>    |                                             ^ cpu on `general`
#>    1. `batch` submits a job of 16 cpu, which runs on `general`, borrowing 8 cpu.
#>    2. `serving` submits a job of 1 cpu, which waits.
#>    3. That fits its own quota, yet it needs 1 cpu and 0 is free, and the queue does not preempt.
#>    = help: `reclaimWithinCohort: Any` lets it take its quota back, and a `lendingLimit` keeps a part from being lent
#>    = fix: in queue `serving`, reclaim quota from borrowers of any priority (verified)
#>   --> fix_in_yaml.yaml:24
#> 24 |       <<: *team
#>    +       preemption:
#>    +         reclaimWithinCohort: Any
#>    = price: cpu use 73% -> 74%, 95% wait stays 4h, work lost 0% -> 1%, on generated load
#>    = or: in queue `serving`, set the lending limit to 0 for cpu and memory on `general` (a last resort; cpu use stays 73%, 95% wait stays 4h, on generated load)
#>    = or: in queue `batch`, set the borrowing limit to 0 for cpu and memory on `general` (a last resort; cpu use stays 73%, 95% wait stays 4h, on generated load)
#>
#> never-admitted: 2 proved; preemption-cycle: 1 proved; guarantee: 1 proved, 1 violated; keeps-quota: 2 proved
#> note: over-commit was not checked: the input has no nodes; add `kubectl get nodes -o yaml`, or a `nodes` block in a .kq file
#> assuming: Kueue v0.19.2 with default settings; jobs of any shape, size and priority; an empty start; victims stop and waiting jobs are requeued in the end; missing namespaces and LocalQueues exist (unless `--complete`)
