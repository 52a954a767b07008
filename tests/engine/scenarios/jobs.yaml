name: ordinary Jobs, a priority class, partial admission and a change of policy
policy:
  source: |
    priority urgent = 100
    flavor f
    queue main {
      namespaces = ["default"]
      quota f { cpu = 4 }
      preempt own when victim.priority < workload.priority
    }
steps:
- apply:
  - &job
    apiVersion: batch/v1
    kind: Job
    metadata:
      name: sweep
      labels: {kueue.x-k8s.io/queue-name: main}
      annotations: {kueue.x-k8s.io/job-min-parallelism: "2"}
    spec:
      parallelism: 6
      template: &pod {spec: {containers: [{name: c, resources: {limits: {cpu: 1}}}]}}
  expect:
    admitted:
      default/sweep: {clusterQueue: main, podSets: [{name: main, count: 4, flavors: {cpu: f}}]}
- apply:
  - <<: *job
    metadata: {name: fix, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: urgent}}
    spec: {parallelism: 3, template: *pod}
  run: cycle
  expect: {preempted: {default/sweep: InClusterQueue}}
- expect: {admitted: [default/fix]}
- policy:
    source: |
      flavor f
      queue main { namespaces = ["default"]; quota f { cpu = 6 } }
  expect:
    admitted:
      default/sweep: {clusterQueue: main, podSets: [{name: main, count: 3, flavors: {cpu: f}}]}
