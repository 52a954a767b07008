apiVersion: v1
kind: List
items:
  - {apiVersion: kueue.x-k8s.io/v1beta1, kind: ResourceFlavor, metadata: {name: general}}
  - apiVersion: kueue.x-k8s.io/v1beta1
    kind: ClusterQueue
    metadata:
      name: batch
    spec: &team
      cohort: shared
      namespaceSelector: {}
      resourceGroups:
        - coveredResources: [cpu, memory]
          flavors:
            - name: general
              resources:
                - {name: cpu, nominalQuota: 8, lendingLimit: 0}
                - {name: memory, nominalQuota: 32Gi, lendingLimit: 0}
  - apiVersion: kueue.x-k8s.io/v1beta1
    kind: ClusterQueue
    metadata:
      name: serving
    spec:
      <<: *team
      resourceGroups:
        - coveredResources: [cpu, memory]
          flavors:
            - name: general
              resources:
                - {name: cpu, nominalQuota: 8}
                - {name: memory, nominalQuota: 32Gi}
