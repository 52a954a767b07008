name: the next slice of an elastic job needs only the difference, on the same flavor
policy:
  source: |
    flavor f
    flavor g
    queue main { namespaces = ["default"]; quota f { cpu = 4 }; quota g { cpu = 10 } }
objects:
- &workload
  apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  metadata: {name: three}
  spec:
    queueName: main
    podSets: [&pods {count: 3, template: {spec: {containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}]
  status:
    admission: {clusterQueue: main, podSetAssignments: [{name: main, flavors: {cpu: f}, resourceUsage: {cpu: 3}}]}
steps:
- apply:
  - <<: *workload
    metadata: {name: four, annotations: {kueue.x-k8s.io/workload-slice-replacement-for: default/three}}
    spec: {queueName: main, podSets: [{<<: *pods, count: 4}]}
    status: {}
  expect:
    admitted:
      default/four: {clusterQueue: main, podSets: [{name: main, count: 4, flavors: {cpu: f}}]}
- apply:
  - <<: *workload
    metadata: {name: five, annotations: {kueue.x-k8s.io/workload-slice-replacement-for: default/four}}
    spec: {queueName: main, podSets: [{<<: *pods, count: 5}]}
    status: {}
  expect: {admitted: []}
