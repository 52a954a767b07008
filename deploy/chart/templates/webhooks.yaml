{{- $configuration := include "kueuec.configuration" . | fromJson }}
{{- $selector := $configuration.managedJobsNamespaceSelector | default dict }}
{{- $queuesPlainPods := has "pod" (dig "integrations" "frameworks" (list) $configuration) }}
# `kueuec install` prints this file too. The controller fills in each `caBundle`. If jobs that name no queue
# are queued too, it adds a webhook for those.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: kueuec
webhooks:
  - name: jobs.mutate.kueuec
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {name: kueuec, namespace: "{{ .Release.Namespace }}", path: /mutate}
    rules:
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [jobs]
      {{- include "kueuec.webhookRules" (list . "CREATE") | nindent 6 }}
    # Another webhook may add the queue's label.
    reinvocationPolicy: IfNeeded
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "{{ .Release.Namespace }}"]}
        {{- range $selector.matchExpressions }}
        - {{ toJson . }}
        {{- end }}
      {{ with $selector.matchLabels }}matchLabels: {{ toJson . }}{{ end }}
    matchConditions:
      - name: names-a-queue
        expression: >-
          has(object.metadata.labels) && 'kueue.x-k8s.io/queue-name' in object.metadata.labels ||
          has(object.metadata.annotations) && 'kueue.x-k8s.io/pod-suspending-parent' in object.metadata.annotations
      - name: not-our-own
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:kueuec'
      {{- if not $queuesPlainPods }}
      - name: not-a-plain-pod
        expression: >-
          request.kind.group != '' || request.kind.kind != 'Pod' ||
          has(object.metadata.annotations) && 'kueue.x-k8s.io/pod-suspending-parent' in object.metadata.annotations
      {{- end }}
  - name: jobs.resume.kueuec
    admissionReviewVersions: [v1]
    sideEffects: None
    # The validating webhook sees the same changes, and the leader suspends a job that slips through.
    failurePolicy: Ignore
    timeoutSeconds: 10
    clientConfig:
      service: {name: kueuec, namespace: "{{ .Release.Namespace }}", path: /resume}
    rules:
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [jobs]
      {{- include "kueuec.webhookRules" (list . "UPDATE") | nindent 6 }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "{{ .Release.Namespace }}"]}
        {{- range $selector.matchExpressions }}
        - {{ toJson . }}
        {{- end }}
      {{ with $selector.matchLabels }}matchLabels: {{ toJson . }}{{ end }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: Exists}
    matchConditions:
      - name: not-our-own
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:kueuec'
      - {name: not-a-pod, expression: "request.kind.kind != 'Pod'"}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: kueuec
webhooks:
  - name: jobs.validate.kueuec
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {name: kueuec, namespace: "{{ .Release.Namespace }}", path: /validate}
    rules:
      - apiGroups: [batch]
        apiVersions: [v1]
        operations: [UPDATE]
        resources: [jobs]
      {{- include "kueuec.webhookRules" (list . "UPDATE") | nindent 6 }}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "{{ .Release.Namespace }}"]}
        {{- range $selector.matchExpressions }}
        - {{ toJson . }}
        {{- end }}
      {{ with $selector.matchLabels }}matchLabels: {{ toJson . }}{{ end }}
    objectSelector:
      matchExpressions:
        - {key: kueue.x-k8s.io/queue-name, operator: Exists}
    matchConditions:
      - name: not-our-own
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:kueuec'
      {{- if not $queuesPlainPods }}
      - name: not-a-plain-pod
        expression: >-
          request.kind.group != '' || request.kind.kind != 'Pod' ||
          has(object.metadata.annotations) && 'kueue.x-k8s.io/pod-suspending-parent' in object.metadata.annotations
      {{- end }}
  - name: workloads.validate.kueuec
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 10
    clientConfig:
      service: {name: kueuec, namespace: "{{ .Release.Namespace }}", path: /validate}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [workloads, workloads/status]
    matchConditions:
      - name: not-our-own
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:kueuec'
  - name: policy.validate.kueuec
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    timeoutSeconds: 30
    clientConfig:
      service: {name: kueuec, namespace: "{{ .Release.Namespace }}", path: /validate}
    rules:
      - apiGroups: [kueue.x-k8s.io]
        apiVersions: [v1beta2]
        operations: [CREATE, UPDATE]
        resources: [admissionchecks, clusterqueues, cohorts, localqueues, resourceflavors, topologies, workloadpriorityclasses]
    matchConditions:
      - name: not-our-own
        expression: request.userInfo.username != 'system:serviceaccount:{{ .Release.Namespace }}:kueuec'
