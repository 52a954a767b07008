# The DaemonSet leaves 8 CPUs of each small node.
{apiVersion: v1, kind: Namespace, metadata: {name: team, labels: {managed: 'true'}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: defaulted, labels: {managed: 'true'}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: capped, labels: {managed: 'true'}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: unmanaged}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: any}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: roomy}, spec: {nodeLabels: {pool: roomy}}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: ResourceFlavor, metadata: {name: pair}, spec: {nodeLabels: {pool: pair}}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: main}
spec:
  namespaceSelector: {}
  resourceGroups:
  - {coveredResources: [cpu], flavors: [{name: any, resources: [{name: cpu, nominalQuota: 100}]}]}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: torn}
spec:
  namespaceSelector: {}
  resourceGroups:
  - {coveredResources: [cpu], flavors: [{name: roomy, resources: [{name: cpu, nominalQuota: 11}]}]}
  - {coveredResources: [memory], flavors: [{name: pair, resources: [{name: memory, nominalQuota: 9Gi}]}]}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: team}, spec: {clusterQueue: main}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: torn, namespace: team}, spec: {clusterQueue: torn}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: default, namespace: defaulted}, spec: {clusterQueue: main}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: capped}, spec: {clusterQueue: main}}
---
{apiVersion: kueue.x-k8s.io/v1beta2, kind: LocalQueue, metadata: {name: main, namespace: unmanaged}, spec: {clusterQueue: main}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: cap, namespace: capped}, spec: {hard: {requests.cpu: 1}}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent, namespace: unmanaged}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {containers: [{name: main, image: none, resources: {requests: {cpu: 2}}}]}
---
apiVersion: v1
kind: Node
metadata: {name: roomy, labels: {pool: roomy}}
status: {allocatable: {cpu: 32, memory: 8Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}
---
apiVersion: v1
kind: Node
metadata: {name: pair-0, labels: {pool: pair}}
status: {allocatable: {cpu: 10, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}
---
apiVersion: v1
kind: Node
metadata: {name: pair-1, labels: {pool: pair}}
status: {allocatable: {cpu: 10, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}
---
apiVersion: v1
kind: Node
metadata: {name: twin-0, labels: {pool: twin}}
status: {allocatable: {cpu: 10, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}
---
apiVersion: v1
kind: Node
metadata: {name: twin-1, labels: {pool: twin}}
status: {allocatable: {cpu: 10, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}
---
apiVersion: v1
kind: Node
metadata: {name: lone, labels: {pool: lone}}
status: {allocatable: {cpu: 10, memory: 16Gi, pods: 110}, conditions: [{type: Ready, status: 'True'}]}
