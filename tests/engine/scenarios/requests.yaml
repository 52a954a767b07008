name: a LimitRange, an exclusion and a transformation decide what is charged
policy:
  source: |
    resource credits = "example.com/credits"
    flavor f
    queue main { namespaces = ["default"]; quota f { cpu = 3; credits = 20 } }
objects:
- apiVersion: config.kueue.x-k8s.io/v1beta2
  kind: Configuration
  resources:
    excludeResourcePrefixes: [ignored.example.com/]
    transformations: [{input: example.com/gpu, strategy: Replace, outputs: {example.com/credits: 10}}]
- apiVersion: v1
  kind: LimitRange
  metadata: {name: limits, namespace: default}
  spec: {limits: [{type: Container, defaultRequest: {cpu: 1}, max: {example.com/gpu: 1}}]}
steps:
- apply:
  - &job
    apiVersion: batch/v1
    kind: Job
    metadata: {name: above-the-range, labels: &queue {kueue.x-k8s.io/queue-name: main}}
    spec: {template: {spec: {containers: [{name: c, resources: {limits: {example.com/gpu: 2}}}]}}}
  - <<: *job
    metadata: {name: first, labels: *queue}
    spec: &two
      parallelism: 2
      template: {spec: {containers: [{name: c, resources: {limits: {example.com/gpu: 1, ignored.example.com/nic: 1}}}]}}
  - {<<: *job, metadata: {name: second, labels: *queue}, spec: *two}
  expect:
    admitted:
      default/first: {clusterQueue: main, podSets: [{name: main, count: 2, flavors: {cpu: f, example.com/credits: f}}]}
- finish: [default/first]
  expect: {admitted: [default/second]}
