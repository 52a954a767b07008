apiVersion: kueue.x-k8s.io/v1beta1
kind: ClusterQueue
metadata: {generateName: vision-}
spec:
  stopPolicy: Hold
  <<: {stopPolicy: None}
  admissionChecks: [budget]
  admissionChecksStrategy: {admissionChecks: [{name: grow}]}
---
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
featureGates: {PartialAdmission: false}
#> warning[conflict]: `kubectl` takes `stopPolicy` from the merge below, and so does kueuec
#>   --> policy.yaml:5:3
#>  5 |   stopPolicy: Hold
#>    |   ^^^^^^^^^^ this has no effect
#>  6 |   <<: {stopPolicy: None}
#>    |   -- merged here
#>    = help: put `<<` first, where every tool lets the keys below it win
#>
#> warning[unsupported]: this ClusterQueue is taken to be named `vision`
#>   --> policy.yaml:3:26
#>  3 | metadata: {generateName: vision-}
#>    |                          ^^^^^^^
#>    = help: a cluster would add a random suffix, which nothing else could refer to; set `name`
#>
#> warning[conflict]: Kueue ignores `admissionChecksStrategy` beside `admissionChecks`
#>   --> policy.yaml:8:3
#>  8 |   admissionChecksStrategy: {admissionChecks: [{name: grow}]}
#>    |   ^^^^^^^^^^^^^^^^^^^^^^^
#>  7 |   admissionChecks: [budget]
#>    |   --------------- only these checks count
#>
#> warning[unsupported]: feature gate `PartialAdmission` is off, which changes Kueue's decisions
#>   --> policy.yaml:12:16
#> 12 | featureGates: {PartialAdmission: false}
#>    |                ^^^^^^^^^^^^^^^^
#>    = help: kueuec decides as Kueue does with its default gates, so nothing is proved under this Configuration
