apiVersion: kueuec/v1
kind: JobKind
metadata: {name: deployment}
spec:
  resource: {apiVersion: apps/v1, kind: Deployment, plural: deployments}
  podSets:
    - {template: spec.template, count: spec.replicas}
