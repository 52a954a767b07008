# `kueuec install` prints this file too, without the lines that use values. Keep each of those whole on one line.
apiVersion: v1
kind: ConfigMap
metadata:
  name: kueuec
  namespace: "{{ .Release.Namespace }}"
data:
  config.yaml: {{ toJson .Values.config }}
---
# The controller fills it.
apiVersion: v1
kind: Secret
metadata:
  name: kueuec-webhook-certificates
  namespace: "{{ .Release.Namespace }}"
---
apiVersion: v1
kind: Service
metadata:
  name: kueuec
  namespace: "{{ .Release.Namespace }}"
  labels: {app.kubernetes.io/name: kueuec}
spec:
  selector: {app.kubernetes.io/name: kueuec}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
    - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: kueuec
  namespace: "{{ .Release.Namespace }}"
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: kueuec}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kueuec
  namespace: "{{ .Release.Namespace }}"
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: kueuec}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kueuec}
      annotations:
        kueuec/configuration: {{ sha256sum .Values.config | quote }}
    spec:
      serviceAccountName: kueuec
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: kueuec}
      {{ with .Values.imagePullSecrets }}imagePullSecrets: {{ toJson . }}{{ end }}
      {{ with .Values.nodeSelector }}nodeSelector: {{ toJson . }}{{ end }}
      {{ with .Values.tolerations }}tolerations: {{ toJson . }}{{ end }}
      {{ with .Values.priorityClassName }}priorityClassName: {{ quote . }}{{ end }}
      containers:
        - name: kueuec
          image: {{ quote .Values.image }}
          args:
            - run
            - --namespace={{ .Release.Namespace }}
            - --config=/etc/kueuec/config.yaml
            - --leader-elect
            - --webhook-address=:9443
            - --metrics-address=:8080
            - --health-address=:8081
            - --log-format=json
            {{ with .Values.tableConfigMap }}- --table-configmap={{ $.Release.Namespace }}/{{ . }}{{ end }}
            {{ if .Values.kueueVersion }}- --kueue-version={{ .Values.kueueVersion }}{{ end }}
            {{ if .Values.verifyChanges }}- --verify-changes{{ end }}
            {{ if .Values.visibility }}- --visibility-address=:8082{{ end }}
          ports:
            - {name: webhooks, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 20
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 3
          # The API server goes on calling a pod for a moment after it has been told to stop.
          lifecycle:
            preStop:
              sleep: {seconds: 5}
          resources:
            requests: {cpu: 100m, memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/kueuec, readOnly: true}
      volumes:
        - name: config
          configMap: {name: kueuec}
