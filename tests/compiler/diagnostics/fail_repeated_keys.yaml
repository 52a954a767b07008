apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: research}
spec:
  parentName: company
  parentName: university
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
apiVersion: v1
kind: Service
metadata: {name: board}
#> error[duplicate]: `parentName` is set twice
#>   --> policy.yaml:6:3
#>  6 |   parentName: university
#>    |   ^^^^^^^^^^ set again here
#>  5 |   parentName: company
#>    |   ---------- first set here
#>
#> error[duplicate]: `kind` is set twice
#>   --> policy.yaml:12:1
#> 12 | kind: Service
#>    | ^^^^ set again here
#>  9 | kind: ClusterQueue
#>    | ---- first set here
#>    = help: if these are two objects, put a line of `---` between them
