apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: spot}
spec:
  nodeLabels: {a: x, b: x, c: x, d: x, e: x, f: x, g: x, h: x, i: x}
#> error[limit-exceeded]: 9 node labels in a flavor, where the limit is 8
#>   --> policy.yaml:3:18
#>  3 | metadata: {name: spot}
#>    |                  ^^^^
