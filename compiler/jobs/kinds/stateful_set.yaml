apiVersion: kueuec/v1
kind: JobKind
metadata: {name: statefulset}
spec:
  resource: {apiVersion: apps/v1, kind: StatefulSet, plural: statefulsets}
  podSets:
    - {template: spec.template, count: spec.replicas, rankLabel: apps.kubernetes.io/pod-index}
