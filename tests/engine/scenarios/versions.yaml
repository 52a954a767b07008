name: a head whose victim is taken waits for the next cycle
kueueVersion: '0.19'
policy:
  source: |
    flavor f
    cohort all-teams {
      queue a { namespaces = ["a"]; quota f { cpu = 2 }; preempt borrowers }
      queue b { namespaces = ["b"]; quota f { cpu = 2 }; preempt borrowers }
      queue guest { namespaces = ["guest"]; quota f { cpu = 0 } }
    }
steps:
- apply:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: old, namespace: guest, labels: {kueue.x-k8s.io/queue-name: guest}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}
  expect: {admitted: [guest/old]}
- apply:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: new, namespace: guest, labels: {kueue.x-k8s.io/queue-name: guest}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}
  expect: {admitted: [guest/new]}
- apply:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: one, namespace: a, labels: {kueue.x-k8s.io/queue-name: a}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: two, namespace: b, labels: {kueue.x-k8s.io/queue-name: b}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}
  run: cycle
  expect: {preempted: [guest/new]}
- expect: {admitted: [a/one, b/two], preempted: [guest/old]}
---
name: a head whose victim is taken finds another in the same cycle
kueueVersion: '0.20'
policy:
  source: |
    flavor f
    cohort all-teams {
      queue a { namespaces = ["a"]; quota f { cpu = 2 }; preempt borrowers }
      queue b { namespaces = ["b"]; quota f { cpu = 2 }; preempt borrowers }
      queue guest { namespaces = ["guest"]; quota f { cpu = 0 } }
    }
steps:
- apply:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: old, namespace: guest, labels: {kueue.x-k8s.io/queue-name: guest}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}
  expect: {admitted: [guest/old]}
- apply:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: new, namespace: guest, labels: {kueue.x-k8s.io/queue-name: guest}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}
  expect: {admitted: [guest/new]}
- apply:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: one, namespace: a, labels: {kueue.x-k8s.io/queue-name: a}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: two, namespace: b, labels: {kueue.x-k8s.io/queue-name: b}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 2}}}]}}}
  run: cycle
  expect: {preempted: [guest/new, guest/old]}
- expect: {admitted: [a/one, b/two]}
---
name: victims must free pods too
kueueVersion: '0.20'
policy:
  source: |
    priority urgent = 100
    flavor f
    queue a {
      namespaces = ["a"]
      quota f { cpu = 8; pods = 2 }
      preempt own when victim.priority < workload.priority
    }
steps:
- apply:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: one, namespace: a, labels: {kueue.x-k8s.io/queue-name: a}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: two, namespace: a, labels: {kueue.x-k8s.io/queue-name: a}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
  expect: {admitted: [a/one, a/two]}
- apply:
  - apiVersion: batch/v1
    kind: Job
    metadata: {name: pair, namespace: a, labels: {kueue.x-k8s.io/queue-name: a, kueue.x-k8s.io/priority-class: urgent}}
    spec: {parallelism: 2, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}
  run: cycle
  expect: {preempted: [a/one, a/two]}
