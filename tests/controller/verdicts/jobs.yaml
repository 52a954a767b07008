# No two of these compete for a node.
apiVersion: batch/v1
kind: Job
metadata: {name: fits-exactly, namespace: team, annotations: {fate: runs}, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  parallelism: 4
  template:
    metadata: {labels: {job: fits-exactly}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: twin}
      containers: [{name: main, image: none, resources: {requests: {cpu: 4}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: does-not-pack, namespace: team, annotations: {fate: stuck}, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  parallelism: 3
  template:
    metadata: {labels: {job: does-not-pack}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: pair}
      containers: [{name: main, image: none, resources: {requests: {cpu: 5}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: needs-the-daemons-room, namespace: team, annotations: {fate: stuck}, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  parallelism: 1
  template:
    metadata: {labels: {job: needs-the-daemons-room}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: lone}
      containers: [{name: main, image: none, resources: {requests: {cpu: 9}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: on-two-pools, namespace: team, annotations: {fate: stuck}, labels: {kueue.x-k8s.io/queue-name: torn}}
spec:
  parallelism: 1
  template:
    metadata: {labels: {job: on-two-pools}}
    spec:
      restartPolicy: Never
      containers: [{name: main, image: none, resources: {requests: {cpu: 11, memory: 9Gi}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: over-the-resource-quota, namespace: capped, annotations: {fate: stuck}, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  parallelism: 2
  template:
    metadata: {labels: {job: over-the-resource-quota}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: roomy}
      containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: asks-for-nothing, namespace: team, annotations: {fate: runs}, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  parallelism: 2
  template:
    metadata: {labels: {job: asks-for-nothing}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: roomy}
      containers: [{name: main, image: none}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: too-large, namespace: team, annotations: {fate: waits}, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  parallelism: 101
  template:
    metadata: {labels: {job: too-large}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: roomy}
      containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: names-no-queue, namespace: team, annotations: {fate: waits}}
spec:
  parallelism: 1
  template:
    metadata: {labels: {job: names-no-queue}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: roomy}
      containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: gets-the-default-queue, namespace: defaulted, annotations: {fate: runs}}
spec:
  parallelism: 1
  template:
    metadata: {labels: {job: gets-the-default-queue}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: roomy}
      containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: in-an-unmanaged-namespace, namespace: unmanaged, annotations: {fate: unqueued}, labels: {kueue.x-k8s.io/queue-name: main}}
spec:
  parallelism: 1
  template:
    metadata: {labels: {job: in-an-unmanaged-namespace}}
    spec:
      restartPolicy: Never
      nodeSelector: {pool: roomy}
      containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
---
apiVersion: v1
kind: Pod
metadata: {name: of-a-disabled-kind, namespace: team, annotations: {fate: unqueued}, labels: {kueue.x-k8s.io/queue-name: main, job: of-a-disabled-kind}}
spec:
  restartPolicy: Never
  nodeSelector: {pool: roomy}
  containers: [{name: main, image: none, resources: {requests: {cpu: 1}}}]
