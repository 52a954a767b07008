# `kueuec install` prints this file too. These roles are for you to bind.
#
# Whoever may view a namespace may see its Workloads and LocalQueues.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueuec-viewer
  labels: {rbac.authorization.k8s.io/aggregate-to-view: "true"}
rules:
  - apiGroups: [kueue.x-k8s.io]
    resources: [localqueues, localqueues/status, workloads, workloads/status]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueuec-cluster-viewer
rules:
  - {apiGroups: [kueue.x-k8s.io], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: ["*"], verbs: [get]}
---
# Whoever can edit a Workload or a LocalQueue can take quota, so `edit` and `admin` do not include this one. It leaves
# out the status, which says who holds quota.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueuec-editor
rules:
  - {apiGroups: [kueue.x-k8s.io], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: [visibility.kueue.x-k8s.io], resources: ["*"], verbs: [get]}
  - apiGroups: [kueue.x-k8s.io]
    resources:
      - admissionchecks
      - clusterqueues
      - cohorts
      - localqueues
      - multikueueclusters
      - multikueueconfigs
      - provisioningrequestconfigs
      - resourceflavors
      - topologies
      - workloadpriorityclasses
      - workloads
    verbs: [create, update, patch, delete, deletecollection]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: kueuec-metrics-reader
rules:
  - {nonResourceURLs: [/metrics], verbs: [get]}
