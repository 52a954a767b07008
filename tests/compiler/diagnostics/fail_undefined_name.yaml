apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: reserved}
# file: queue.kq
queue vision { quota reservd { cpu = 8 } }
#> error[undefined-name]: there is no flavor `reservd`
#>   --> queue.kq:1:22
#>  1 | queue vision { quota reservd { cpu = 8 } }
#>    |                      ^^^^^^^
#>    = help: did you mean `reserved`?
