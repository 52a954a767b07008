apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: spot}
spec:
  nodeLabels:
    example.com/spot: true
    example.com/model: A100 80GB
  nodeTaints:
  - key: fine
    effect: NoSchedule
  - key: not fine
    effect: NoSchedule
  tolerations:
  - key: spot
    operator: Exists
    value: "true"
#> error[wrong-type]: `example.com/spot` must be a string, not a boolean
#>   --> policy.yaml:6:23
#>  6 |     example.com/spot: true
#>    |                       ^^^^
#>    = help: put it in quotes
#>
#> error[invalid-name]: `A100 80GB` is not a valid label value
#>   --> policy.yaml:7:5
#>  7 |     example.com/model: A100 80GB
#>    |     ^^^^^^^^^^^^^^^^^
#>    = help: use at most 63 letters, digits, `-`, `_` and `.`, with a letter or digit at each end
#>
#> error[invalid-name]: `not fine` is not a valid taint name
#>   --> policy.yaml:11:5
#> 11 |   - key: not fine
#>    |     ^^^
#>    = help: use at most 63 letters, digits, `-`, `_` and `.`, after an optional prefix such as `example.com/`
#>
#> error[invalid-value]: a toleration that uses `Exists` takes no value
#>   --> policy.yaml:14:5
#> 14 |   - key: spot
#>    |     ^^^
