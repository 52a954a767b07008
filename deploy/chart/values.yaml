# Build it from the Containerfile, and push it where the cluster can pull it.
image: kueuec:0.1.0
replicas: 2

# Kueue's Configuration, and after it any JobKinds. The permissions and the webhooks follow the kinds that it enables.
config: |
  apiVersion: config.kueue.x-k8s.io/v1beta2
  kind: Configuration

# The name of a ConfigMap in the release's namespace, as `kueuec compile --emit configmap` writes one. Without it,
# the policy is the cluster's Kueue objects.
tableConfigMap: ""

# The version of Kueue to decide as, such as "0.20", in quotes. Without it, that of the table, or else 0.19.
kueueVersion: ""

# Refuse a change to a Kueue object that the verifier finds to be a new error.
verifyChanges: false

# Serve Kueue's API for the workloads that wait in a queue.
visibility: false

# Have the Prometheus operator scrape the metrics. The labels are for its `serviceMonitorSelector`.
serviceMonitor: false
serviceMonitorLabels: {}
imagePullSecrets: []
nodeSelector: {}
tolerations: []
priorityClassName: ""
