# kueuec replay scenario.yaml
name: one job fits in one cluster and not in another
policy: {paths: [policy.kq], set: {cluster: lab}}
steps:
  - apply:
      - &job
        apiVersion: batch/v1
        kind: Job
        metadata: {name: pretrain, namespace: vision, labels: {kueue.x-k8s.io/queue-name: vision}}
        spec:
          parallelism: 4
          template:
            spec:
              containers:
                - name: main
                  resources:
                    limits: {nvidia.com/gpu: 8}
    expect: {}

  - policy: {paths: [policy.kq], set: {cluster: eu}}
    expect: {admitted: [vision/pretrain]}
