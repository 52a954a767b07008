apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
integrations: {frameworks: [batch/job], externalFrameworks: [PipelineRun.v1.tekton.dev]}
fairSharing: {preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]}
admissionFairSharing: {usageHalfLifeTime: 24h, resourceWeights: {cpu: 0.5}}
waitForPodsReady: {blockAdmission: true}
featureGates: {PartialAdmission: false}
resources:
  excludeResourcePrefixes: [network.example.com]
  deviceClassMappings:
  - name: example.com/card-memory
    deviceClassNames: [part.example.com]
    sources:
    - counter: {name: memory, driver: example.com, deviceSelector: {cel: {expression: 'true'}}}
    - capacity: {name: bandwidth, driver: example.com, deviceSelector: {cel: {expression: 'true'}}}
  transformations:
  - {input: example.com/slice, strategy: Replace, multiplyBy: cpu, outputs: {example.com/gpu: 250m}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Topology
metadata: {name: racks}
spec:
  levels: [{nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: reserved, labels: {owner: platform}, annotations: {note: "paid for:\nuntil \"June\""}}
spec:
  nodeLabels: {example.com/pool: reserved}
  nodeTaints: [{key: example.com/gpu, value: present, effect: NoSchedule}]
  tolerations: [{key: maintenance, operator: Exists, effect: NoExecute, tolerationSeconds: 60}]
  topologyName: racks
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: spot}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: WorkloadPriorityClass
metadata: {name: urgent}
value: 1000
description: Cannot wait
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ProvisioningRequestConfig
metadata: {name: grow}
spec: {provisioningClassName: example.com, managedResources: [cpu]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: AdmissionCheck
metadata: {name: grow}
spec:
  controllerName: kueue.x-k8s.io/provisioning-request
  parameters: {apiGroup: kueue.x-k8s.io, kind: ProvisioningRequestConfig, name: grow}
status:
  conditions: [{type: Active, status: "True"}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: research}
spec:
  parentName: company
  fairSharing: {weight: 2}
  resourceGroups:
  - coveredResources: [cpu]
    flavors:
    - {name: spot, resources: [{name: cpu, nominalQuota: 100, lendingLimit: 40}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohortName: research
  namespaceSelector:
    matchLabels: {tier: gold}
    matchExpressions: [{key: team, operator: In, values: [vision, robots]}]
  queueingStrategy: StrictFIFO
  fairSharing: {weight: 500m}
  admissionScope: {admissionMode: UsageBasedAdmissionFairSharing}
  flavorFungibility: {whenCanBorrow: TryNextFlavor, preference: PreemptionOverBorrowing}
  preemption: {withinClusterQueue: LowerOrNewerEqualPriority}
  admissionChecksStrategy:
    admissionChecks: [{name: grow, onFlavors: [spot]}]
  resourceGroups:
  - coveredResources: [cpu, memory]
    flavors:
    - name: spot
      resources: [{name: cpu, nominalQuota: 1500m}, {name: memory, nominalQuota: 0}]
    - name: reserved
      resources:
      - {name: cpu, nominalQuota: 64, borrowingLimit: 16, lendingLimit: 32}
      - {name: memory, nominalQuota: 1.5Ti}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: retired}
spec:
  stopPolicy: HoldAndDrain
  preemption:
    reclaimWithinCohort: Any
    borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 100}
  concurrentAdmissionPolicy: {migration: {mode: TryPreferredFlavors}}
  admissionChecksStrategy:
    admissionChecks: [{name: removed}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: default, namespace: vision}
spec: {clusterQueue: vision, stopPolicy: Hold, fairSharing: {weight: 3}}
---
apiVersion: v1
kind: Namespace
metadata: {name: vision, labels: {tier: gold}}
---
apiVersion: v1
kind: Namespace
metadata: {name: vision, labels: {team: vision}}
---
apiVersion: v1
kind: Node
metadata: {name: spare}
spec: {unschedulable: true, taints: [{key: spare, effect: PreferNoSchedule}]}
status: {allocatable: {cpu: 8}, conditions: [{type: Ready, status: "True"}]}
---
apiVersion: v1
kind: LimitRange
metadata: {name: bounds, namespace: vision}
spec:
  limits:
  - {type: Container, default: {cpu: 4}, defaultRequest: {cpu: 1}}
  - {type: Pod, min: {cpu: 100m}, max: {cpu: 32}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: usual}
value: 10
globalDefault: true
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: vm}
handler: vm
overhead: {podFixed: {cpu: 250m}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: train, namespace: vision}
spec:
  queueName: default
  priority: 5
  podSets:
  - name: workers
    count: 8
    minCount: 4
    topologyRequest:
      required: example.com/rack
      podSetGroupName: all
      podSetSliceRequiredTopology: kubernetes.io/hostname
      podSetSliceSize: 2
    template:
      spec:
        runtimeClassName: vm
        priorityClassName: usual
        resourceClaims: [{name: a, resourceClaimTemplateName: part}, {name: b, resourceClaimName: common}]
        overhead: {cpu: 100m}
        resources: {requests: {cpu: 4}}
        nodeSelector: {example.com/pool: reserved}
        tolerations: [{key: example.com/gpu, value: present}]
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
              - matchExpressions: [{key: generation, operator: Gt, values: ["4"]}]
                matchFields: [{key: metadata.name, operator: NotIn, values: [spare]}]
        initContainers: [{name: log, restartPolicy: Always, resources: {limits: {cpu: 1}}}]
        containers: [{name: main, resources: {requests: {cpu: 2, memory: 1Gi}}}]
status:
  reclaimablePods: [{name: workers, count: 1}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: train, namespace: vision, labels: {kueue.x-k8s.io/queue-name: default}}
spec: {replicas: 1}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClass
metadata: {name: part.example.com, creationTimestamp: "2026-01-01T00:00:00Z"}
spec:
  extendedResourceName: example.com/part
  selectors: [{cel: {expression: device.driver == "example.com"}}]
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: part, namespace: vision}
spec:
  spec:
    devices:
      requests:
      - {name: a, exactly: {deviceClassName: part.example.com, count: 2, selectors: [{cel: {expression: 'true'}}]}}
      - {name: b, exactly: {deviceClassName: part.example.com, allocationMode: All}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: card}
spec:
  driver: example.com
  pool: {name: all, generation: 2, resourceSliceCount: 2}
  devices:
  - name: half
    attributes: {profile: {string: half}}
    capacity: {memory: {value: 20Gi}}
    consumesCounters: [{counterSet: card, counters: {memory: {value: 20Gi}}}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: cap, namespace: vision}
spec: {hard: {pods: 100}, scopes: [BestEffort]}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  template:
    spec:
      tolerations: [{operator: Exists}]
      containers: [{name: agent, resources: {requests: {cpu: 100m}}}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Cohort
metadata: {name: zealous}
status: {effectiveQuotas: {resourceGroups: []}}
