# Two queues and one cause.
apiVersion: v1
kind: List
items:
  - &queue
    apiVersion: kueue.x-k8s.io/v1beta2
    kind: ClusterQueue
    metadata: {name: a}
    spec:
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [cpu]
          flavors:
            - name: general
              resources: [{name: cpu, nominalQuota: 4}]
  - {<<: *queue, metadata: {name: b}}
