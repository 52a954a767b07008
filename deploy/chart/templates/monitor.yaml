{{- if .Values.serviceMonitor }}
# `kueuec install --service-monitor` prints this file too. Prometheus scrapes as an account that can do nothing else.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: kueuec-metrics-reader
  namespace: "{{ .Release.Namespace }}"
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: kueuec-metrics-reader
  namespace: "{{ .Release.Namespace }}"
  annotations: {kubernetes.io/service-account.name: kueuec-metrics-reader}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: kueuec-metrics-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kueuec-metrics-reader}
subjects:
  - {kind: ServiceAccount, name: kueuec-metrics-reader, namespace: "{{ .Release.Namespace }}"}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: kueuec
  namespace: "{{ .Release.Namespace }}"
  {{ with .Values.serviceMonitorLabels }}labels: {{ toJson . }}{{ end }}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: kueuec}
  endpoints:
    - port: metrics
      path: /metrics
      scheme: https
      # A LocalQueue's series have a `namespace` of their own.
      honorLabels: true
      authorization:
        credentials: {name: kueuec-metrics-reader, key: token}
      tlsConfig:
        serverName: "kueuec.{{ .Release.Namespace }}.svc"
        ca:
          secret: {name: kueuec-webhook-certificates, key: ca.crt}
{{- end }}
