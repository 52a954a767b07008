# kueuec replay scenario.yaml
name: a release preempts an ordinary build
policy: {paths: [queues.yaml]}
steps:
  - apply:
      - &job
        apiVersion: batch/v1
        kind: Job
        metadata: {name: nightly, namespace: builds, labels: {kueue.x-k8s.io/queue-name: default}}
        spec:
          parallelism: 4
          template:
            spec:
              containers:
                - name: main
                  resources:
                    requests: {cpu: 16, memory: 64Gi}
    expect: {admitted: [builds/nightly]}

  - apply:
      - <<: *job
        metadata:
          name: release
          namespace: builds
          labels: {kueue.x-k8s.io/queue-name: default, kueue.x-k8s.io/priority-class: release}
    expect:
      admitted: [builds/release]
      preempted: {builds/nightly: InClusterQueue}
