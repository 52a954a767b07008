apiVersion: kueuec/v1
kind: JobKind
metadata: {name: jobset.x-k8s.io/jobset}
spec:
  resource: {apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, plural: jobsets}
  suspend: spec.suspend
  managedBy: {at: spec.managedBy, default: jobset.sigs.k8s.io/jobset-controller}
  podSets:
    - each: spec.replicatedJobs
      nameAt: name
      template: template.spec.template
      count: [replicas, {at: template.spec.parallelism, atMost: template.spec.completions}]
      rankLabel: batch.kubernetes.io/job-completion-index
      subgroups: {label: jobset.sigs.k8s.io/job-index, count: replicas}
  active: {at: status.replicatedJobsStatus.*.active}
  succeeded: {condition: Completed}
  failed: {condition: Failed}
