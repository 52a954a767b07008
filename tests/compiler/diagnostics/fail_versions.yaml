apiVersion: kueue.x-k8s.io/v1alpha1
kind: Topology
metadata: {name: racks}
---
apiVersion: keue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: default}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQeue
metadata: {name: vision}
---
apiVersion: v1
kind: PriorityClass
metadata: {name: usual}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohort: research
  flavorFungibility: {whenCanBorrow: Borrow}
#> error[unknown-version]: no Kueue since 0.14 has `Topology` in `kueue.x-k8s.io/v1alpha1`
#>   --> policy.yaml:1:13
#>  1 | apiVersion: kueue.x-k8s.io/v1alpha1
#>    |             ^^^^^^^^^^^^^^^^^^^^^^^
#>    = help: use `kueue.x-k8s.io/v1beta2`
#>
#> error[unknown-version]: no Kueue since 0.14 has `LocalQueue` in `keue.x-k8s.io/v1beta2`
#>   --> policy.yaml:5:13
#>  5 | apiVersion: keue.x-k8s.io/v1beta2
#>    |             ^^^^^^^^^^^^^^^^^^^^^
#>    = help: use `kueue.x-k8s.io/v1beta2`
#>
#> error[invalid-value]: `kind` cannot be `ClusterQeue`
#>   --> policy.yaml:10:7
#> 10 | kind: ClusterQeue
#>    |       ^^^^^^^^^^^
#>    = help: did you mean `ClusterQueue`?
#>
#> error[unknown-version]: Kubernetes has no `PriorityClass` in `v1`
#>   --> policy.yaml:13:13
#> 13 | apiVersion: v1
#>    |             ^^
#>    = help: use `scheduling.k8s.io/v1`
#>
#> error[unknown-field]: `spec` has no field `cohort`
#>   --> policy.yaml:21:3
#> 21 |   cohort: research
#>    |   ^^^^^^
#>    = help: `cohort` is `cohortName` in v1beta2
#>
#> error[invalid-value]: `whenCanBorrow` cannot be `Borrow`
#>   --> policy.yaml:22:38
#> 22 |   flavorFungibility: {whenCanBorrow: Borrow}
#>    |                                      ^^^^^^
#>    = help: `Borrow` is `MayStopSearch` in v1beta2
