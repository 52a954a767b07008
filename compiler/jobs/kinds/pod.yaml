apiVersion: kueuec/v1
kind: JobKind
metadata: {name: pod}
spec:
  resource: {apiVersion: v1, kind: Pod, plural: pods}
  podSets:
    - {template: "", rankLabel: kueue.x-k8s.io/pod-group-pod-index}
