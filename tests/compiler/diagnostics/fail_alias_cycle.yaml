apiVersion: kueue.x-k8s.io/v1beta2
spec: &spec
  again: *spec
#> error[cycle]: invalid YAML: this alias is inside the value that it refers to
#>   --> policy.yaml:3:10
#>  3 |   again: *spec
#>    |          ^
