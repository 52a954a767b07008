# kueuec replay scenario.yaml
name: serving takes its GPUs back once training has had ten minutes
policy: {paths: [policy.kq]}
steps:
  - at: 2026-01-01T09:00:00Z
    apply:
      - &job
        apiVersion: batch/v1
        kind: Job
        metadata: {name: pretrain, namespace: training, labels: {kueue.x-k8s.io/queue-name: training}}
        spec:
          parallelism: 16
          template: &pod
            spec:
              containers:
                - name: main
                  resources:
                    limits: {nvidia.com/gpu: 1}
    expect: {admitted: [training/pretrain]}

  - at: 2026-01-01T09:02:00Z
    apply:
      - <<: *job
        metadata: {name: replicas, namespace: serving, labels: {kueue.x-k8s.io/queue-name: serving}}
        spec: {parallelism: 4, template: *pod}
    run: {until: 2026-01-01T09:09:00Z}
    expect: {}

  - run: {until: 2026-01-01T09:10:00Z}
    expect:
      admitted: [serving/replicas]
      preempted: {training/pretrain: InCohortReclamation}
