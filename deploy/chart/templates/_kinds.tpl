{{- /* What each kind of job adds. runtime/install/kind_rules.cpp does the same for `kueuec install`. */ -}}

{{- /* Kueue's Configuration, without the JobKinds beside it, as JSON. */ -}}
{{- define "kueuec.configuration" -}}
  {{- $found := dict -}}
  {{- range regexSplit "(?m)^---\\s*$" .Values.config -1 -}}
    {{- $document := fromYaml . -}}
    {{- if eq (toString $document.kind) "Configuration" }}{{ $found = $document }}{{ end -}}
  {{- end -}}
  {{- toJson $found -}}
{{- end -}}

{{- /* The `spec` of each JobKind that is queued, as JSON. The templates have the rules for batch Jobs already. */ -}}
{{- define "kueuec.kinds" -}}
  {{- $separator := "(?m)^---\\s*$" -}}
  {{- $frameworks := dig "integrations" "frameworks" (list) (include "kueuec.configuration" . | fromJson) -}}
  {{- $kinds := list -}}
  {{- range regexSplit $separator .Values.config -1 -}}
    {{- $document := fromYaml . -}}
    {{- if eq (toString $document.kind) "JobKind" }}{{ $kinds = append $kinds $document.spec }}{{ end -}}
  {{- end -}}
  {{- $builtIn := dict -}}
  {{- range $path, $_ := .Files.Glob "kinds/*.{yaml,cpp}" -}}
    {{- /* A source has its JobKinds in a raw string. */ -}}
    {{- $text := $.Files.Get $path | splitList "R\"yaml(" | last | splitList ")yaml\"" | first -}}
    {{- range regexSplit $separator $text -1 -}}
      {{- $document := fromYaml . -}}
      {{- $_ := set $builtIn $document.metadata.name $document.spec -}}
    {{- end -}}
  {{- end -}}
  {{- if not $frameworks -}}
    {{- range $name, $kind := $builtIn -}}
      {{- if contains "." (include "kueuec.group" $kind.resource) }}{{ $frameworks = append $frameworks $name }}{{ end -}}
    {{- end -}}
  {{- end -}}
  {{- range without $frameworks "batch/job" -}}
    {{- with get $builtIn . -}}
      {{- $kinds = prepend $kinds . -}}
      {{- if not .suspend }}{{ $kinds = append $kinds $builtIn.pod }}{{ end -}}
    {{- end -}}
  {{- end -}}
  {{- $sorted := dict -}}
  {{- range $kinds -}}
    {{- $_ := set $sorted (printf "%s.%s" .resource.plural (include "kueuec.group" .resource) | trimSuffix ".") . -}}
  {{- end -}}
  {{- toJson $sorted -}}
{{- end -}}

{{- define "kueuec.group" }}{{ if contains "/" .apiVersion }}{{ dir .apiVersion }}{{ end }}{{ end -}}

{{- define "kueuec.permissions" -}}
{{- range include "kueuec.kinds" . | fromJson }}
{{- $group := include "kueuec.group" .resource | quote }}
{{- if or .suspend (eq .resource.kind "Pod") }}
- {apiGroups: [{{ $group }}], resources: [{{ quote .resource.plural }}], verbs: [get, list, watch, update, delete]}
- {apiGroups: [{{ $group }}], resources: ["{{ .resource.plural }}/finalizers"], verbs: [update]}
{{- if .managedBy }}
- {apiGroups: [{{ $group }}], resources: ["{{ .resource.plural }}/status"], verbs: [update]}
{{- end }}
{{- else if ne .resource.kind "Deployment" }}
- {apiGroups: [{{ $group }}], resources: [{{ quote .resource.plural }}], verbs: [get, list, watch]}
{{- end }}
{{- $kind := .resource.kind }}
{{- range .companions }}
- {apiGroups: [{{ include "kueuec.group" . | quote }}], resources: [{{ quote .plural }}], verbs: [list, watch{{ if eq $kind "RayService" }}, update{{ end }}]}
{{- end }}
{{- end }}
{{- end -}}

{{- /* Takes a list of the chart and the operation. A kind that only makes pods is marked at every change. */ -}}
{{- define "kueuec.webhookRules" -}}
{{- $operation := last . }}
{{- range include "kueuec.kinds" (first .) | fromJson }}
- apiGroups: [{{ include "kueuec.group" .resource | quote }}]
  apiVersions: [{{ base .resource.apiVersion | quote }}]
  operations: {{ if or .suspend (eq .resource.kind "Pod") }}[{{ $operation }}]{{ else }}{{ list $operation "UPDATE" | uniq | toJson }}{{ end }}
  resources: [{{ quote .resource.plural }}]
{{- end }}
{{- end -}}
