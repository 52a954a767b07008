# Two teams share sixteen GPUs. vision may borrow what speech leaves idle, and speech cannot get it back.
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata:
  name: h100
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: speech
spec:
  cohortName: research
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu, cpu, memory]
      flavors:
        - name: h100
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 8, borrowingLimit: 0}
            - {name: cpu, nominalQuota: 200, borrowingLimit: 0}
            - {name: memory, nominalQuota: 2Ti, borrowingLimit: 0}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata:
  name: vision
spec:
  cohortName: research
  namespaceSelector: {}
  resourceGroups:
    - coveredResources: [nvidia.com/gpu, cpu, memory]
      flavors:
        - name: h100
          resources:
            - {name: nvidia.com/gpu, nominalQuota: 8}
            - {name: cpu, nominalQuota: 200}
            - {name: memory, nominalQuota: 2Ti}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: speech
  namespace: speech
spec:
  clusterQueue: speech
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata:
  name: vision
  namespace: vision
spec:
  clusterQueue: vision
