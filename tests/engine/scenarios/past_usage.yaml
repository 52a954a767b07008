name: the LocalQueue that has used less goes first, and usage follows what runs
objects:
- apiVersion: config.kueue.x-k8s.io/v1beta2
  kind: Configuration
  admissionFairSharing: {usageHalfLifeTime: 1h, usageSamplingInterval: 5m}
- {apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: f}}
- apiVersion: kueue.x-k8s.io/v1beta2
  kind: ClusterQueue
  metadata: {name: shared}
  spec:
    namespaceSelector: {}
    admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
    resourceGroups: [{coveredResources: [cpu], flavors: [{name: f, resources: [{name: cpu, nominalQuota: 4}]}]}]
- &local
  {apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: new}, spec: {clusterQueue: shared}}
- <<: *local
  metadata: {name: old}
  status: {fairSharing: {admissionFairSharingStatus: {consumedResources: {cpu: 3}, lastUpdate: "2026-01-01T00:00:00Z"}}}
steps:
- at: "2026-01-01T00:00:00Z"
  apply:
  - &job
    apiVersion: batch/v1
    kind: Job
    metadata: {name: old-1, labels: {kueue.x-k8s.io/queue-name: old}}
    spec: {template: {spec: {containers: [{name: c, resources: {requests: {cpu: 4}}}]}}}
  - {<<: *job, metadata: {name: new-1, labels: &new {kueue.x-k8s.io/queue-name: new}}}
  - {<<: *job, metadata: {name: new-2, labels: *new}}
  - {<<: *job, metadata: {name: new-3, labels: *new}}
  run: {until: "2026-01-01T00:10:00Z"}
  expect: {admitted: [default/new-1]}
# Ten minutes have not evened it out, but two hours more do.
- finish: [default/new-1]
  run: {until: "2026-01-01T02:10:00Z"}
  expect: {admitted: [default/new-2]}
- finish: [default/new-2]
  expect: {admitted: [default/old-1]}
