apiVersion: kueuec/v1
kind: JobKind
metadata: {name: kubeflow.org/paddlejob}
spec:
  resource: {apiVersion: kubeflow.org/v1, kind: PaddleJob, plural: paddlejobs}
  suspend: spec.runPolicy.suspend
  managedBy: {at: spec.runPolicy.managedBy, default: kubeflow.org/training-operator}
  priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
  podSets:
    - within: spec.paddleReplicaSpecs
      roles: [Master, Worker]
      template: template
      count: replicas
      rankLabel: training.kubeflow.org/replica-index
  active: {at: status.replicaStatuses.*.active}
  ready: {condition: Running}
  succeeded: {condition: Succeeded}
  failed: {condition: Failed}
