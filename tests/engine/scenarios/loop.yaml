name: two workloads that may evict each other never settle
policy:
  source: |
    flavor f
    queue main { namespaces = ["default"]; quota f { cpu = 1 }; preempt own }
steps:
- apply:
  - &job
    apiVersion: batch/v1
    kind: Job
    metadata: {name: one, labels: &queue {kueue.x-k8s.io/queue-name: main}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
  - {<<: *job, metadata: {name: two, labels: *queue}}
  expect: {unsettled: true}
