# vision fills its own quota, and borrows that of speech.
apiVersion: v1
kind: Namespace
metadata: {name: vision}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: vision}
spec:
  suspend: true
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          resources:
            limits: {nvidia.com/gpu: 4}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: vision
  labels: {kueue.x-k8s.io/queue-name: vision}
spec:
  suspend: true
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: trainer
          resources:
            limits: {nvidia.com/gpu: 4}
