# Two queues and one cause.
apiVersion: v1
kind: List
items:
  - &queue
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: a}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [cpu]
          flavors:
            - name: general
              resources: [{name: cpu, nominalQuota: 4}]
  - {<<: *queue, metadata: {name: b}}
#> error[never-admitted]: queue `a` admits nothing: it needs ResourceFlavor `general`, which is not defined
#>   --> fail_missing_flavor.yaml:14:21
#> 14 |             - name: general
#>    |                     ^^^^^^^ FlavorNotFound
#>    1. `a` submits a job of 1 cpu, which waits.
#>    2. It waits for ever, even on an empty cluster, because queue `a` is inactive: it needs ResourceFlavor `general`, which is not defined.
#>    = note: the same goes for `b`
#>    = help: if it is defined elsewhere, give that file with `--context PATH`, or declare `external flavor "general"` in a .kq file
#>
#> never-admitted: 2 violated
#> assuming: Kueue v0.19.2 with default settings; jobs of any shape, size and priority; an empty start; victims stop and waiting jobs are requeued in the end; missing namespaces and LocalQueues exist (unless `--complete`)
