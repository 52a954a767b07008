# kueuec replay scenario.yaml
name: a job that can wait borrows reserved GPUs, and the next goes to spot
policy: {paths: [policy.kq]}
steps:
  - apply:
      - &job
        apiVersion: batch/v1
        kind: Job
        metadata: {name: first, namespace: team-a, labels: {kueue.x-k8s.io/queue-name: team-a-low}}
        spec:
          parallelism: 4
          template:
            spec:
              tolerations: [{operator: Exists}]
              containers:
                - name: main
                  resources:
                    limits: {nvidia.com/gpu: 1}
      - <<: *job
        metadata: {name: second, namespace: team-a, labels: {kueue.x-k8s.io/queue-name: team-a-low}}
    expect:
      admitted:
        team-a/first:
          clusterQueue: team-a-low
          podSets: [{name: main, count: 4, flavors: {nvidia.com/gpu: l4-reserved}}]
        team-a/second:
          clusterQueue: team-a-low
          podSets: [{name: main, count: 4, flavors: {nvidia.com/gpu: l4-spot}}]
