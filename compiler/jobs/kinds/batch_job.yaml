apiVersion: kueuec/v1
kind: JobKind
metadata: {name: batch/job}
spec:
  resource: {apiVersion: batch/v1, kind: Job, plural: jobs}
  suspend: spec.suspend
  managedBy: {at: spec.managedBy, default: kubernetes.io/job-controller}
  elastic: true
  minCount: 'metadata.annotations["kueue.x-k8s.io/job-min-parallelism"]'
  podSets:
    - template: spec.template
      count: {at: spec.parallelism, atMost: spec.completions}
      rankLabel: batch.kubernetes.io/job-completion-index
  active: {at: status.active}
  succeeded: {condition: Complete}
  failed: {condition: Failed}
