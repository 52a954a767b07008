# kueuec replay scenario.yaml --policy policy.kq
name: an owner takes its quota back, and the borrower resumes
steps:
  - apply:
      - &job
        apiVersion: batch/v1
        kind: Job
        metadata: {name: pretrain, namespace: vision, labels: {kueue.x-k8s.io/queue-name: vision}}
        spec:
          parallelism: 2
          template:
            spec:
              containers:
                - name: main
                  resources:
                    limits: {nvidia.com/gpu: 4}
    expect:
      admitted: [vision/pretrain]

  - apply:
      - <<: *job
        metadata: {name: sweep, namespace: vision, labels: {kueue.x-k8s.io/queue-name: vision}}
    expect:
      admitted: [vision/sweep]

  - apply:
      - <<: *job
        metadata: {name: finetune, namespace: speech, labels: {kueue.x-k8s.io/queue-name: speech}}
    expect:
      admitted: [speech/finetune]
      preempted: {vision/sweep: InCohortReclamation}

  - finish: [speech/finetune]
    expect:
      admitted: [vision/sweep]
