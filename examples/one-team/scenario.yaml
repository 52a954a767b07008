# kueuec replay scenario.yaml
name: an urgent job preempts, but not a job that has only just started
policy: {paths: [policy.kq]}
steps:
  - at: 2026-01-01T09:00:00Z
    apply:
      - &job
        apiVersion: batch/v1
        kind: Job
        metadata: {name: sweep, namespace: ml, labels: {kueue.x-k8s.io/queue-name: ml}}
        spec:
          parallelism: 8
          template: &pod
            spec:
              containers:
                - name: main
                  resources:
                    limits: {nvidia.com/gpu: 1}
    expect: {admitted: [ml/sweep]}

  - at: 2026-01-01T09:05:00Z
    apply:
      - <<: *job
        metadata:
          name: fix
          namespace: ml
          labels: {kueue.x-k8s.io/queue-name: ml, kueue.x-k8s.io/priority-class: urgent}
        spec: {parallelism: 2, template: *pod}
    expect: {}

  - run: {until: 2026-01-01T09:15:00Z}
    expect:
      admitted: [ml/fix]
      preempted: {ml/sweep: InClusterQueue}
