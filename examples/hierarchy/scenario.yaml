# kueuec replay scenario.yaml
name: a team borrows from the whole company, and gives back what an owner needs
policy: {paths: [policy.kq]}
steps:
  - apply:
      - &job
        apiVersion: batch/v1
        kind: Job
        metadata: {name: pretrain, namespace: vision, labels: {kueue.x-k8s.io/queue-name: vision}}
        spec:
          parallelism: 6
          template: &pod
            spec:
              containers:
                - name: main
                  resources:
                    limits: {nvidia.com/gpu: 8}
    expect: {admitted: [vision/pretrain]}

  - apply:
      - <<: *job
        metadata: {name: nightly, namespace: ranking, labels: {kueue.x-k8s.io/queue-name: ranking}}
        spec: {parallelism: 2, template: *pod}
    expect: {admitted: [ranking/nightly]}

  - apply:
      - <<: *job
        metadata: {name: finetune, namespace: speech, labels: {kueue.x-k8s.io/queue-name: speech}}
        spec: {parallelism: 1, template: *pod}
    expect:
      admitted: [speech/finetune]
      preempted: {vision/pretrain: InCohortReclamation}
