# speech wants its own quota back.
apiVersion: v1
kind: Namespace
metadata: {name: speech}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: speech
  labels: {kueue.x-k8s.io/queue-name: speech}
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
