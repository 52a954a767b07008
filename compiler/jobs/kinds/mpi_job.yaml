apiVersion: kueuec/v1
kind: JobKind
metadata: {name: kubeflow.org/mpijob}
spec:
  resource: {apiVersion: kubeflow.org/v2beta1, kind: MPIJob, plural: mpijobs}
  suspend: spec.runPolicy.suspend
  managedBy: {at: spec.runPolicy.managedBy, default: kubeflow.org/mpi-operator}
  priorityClass: spec.runPolicy.schedulingPolicy.priorityClass
  podSets:
    - within: spec.mpiReplicaSpecs
      roles: [Launcher, Worker]
      template: template
      count: replicas
      rankLabel: training.kubeflow.org/replica-index
  active: {at: status.replicaStatuses.*.active}
  ready: {condition: Running}
  succeeded: {condition: Succeeded}
  failed: {condition: Failed}
