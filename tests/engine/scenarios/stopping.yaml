name: victims hold their quota until they stop, and finished pods give theirs back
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
    metadata: {name: first, labels: {kueue.x-k8s.io/queue-name: main}}
    spec: {parallelism: 2, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
  - <<: *job
    metadata: {name: second, labels: {kueue.x-k8s.io/queue-name: main}}
  expect: {admitted: [default/first, default/second]}
- apply:
  - <<: *job
    metadata: {name: fix, labels: {kueue.x-k8s.io/queue-name: main, kueue.x-k8s.io/priority-class: urgent}}
    spec: {parallelism: 4, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
  run: hold
  expect: {preempted: [default/first, default/second]}
- stop: [default/second]
  run: hold
  expect: {}
- stop: [default/first]
  run: hold
  expect: {admitted: [default/fix]}
- finishPods: {default/fix: {main: 1}}
  expect: {}
- finishPods: {default/fix: {main: 1}}
  expect: {admitted: [default/first]}
