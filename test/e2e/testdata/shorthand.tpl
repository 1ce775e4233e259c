{{- /* Expands the "objects" section of a test chart. doc.go lists the fields. */}}

{{- define "pod" }}
restartPolicy: {{ eq .kind "Deployment" | ternary "Always" "Never" }}
serviceAccountName: {{ .account | default "default" }}
securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
containers:
  - name: main
    image: script.invalid/script
    command: [{{ .as | default .name | default (trimSuffix "-" (toString .generateName)) | quote }}]
    args: {{ .run | default list | compact | toJson }}
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
{{- with .claim }}
volumes: [{name: data, persistentVolumeClaim: {claimName: {{ . }}}}]
{{- end }}
{{- end }}

{{- define "defaults" }}
{{- if eq .kind "Job" }}
apiVersion: batch/v1
spec:
  backoffLimit: 0
  template:
    spec: {{ include "pod" . | indent 6 }}
{{- else if eq .kind "Deployment" }}
apiVersion: apps/v1
spec:
  selector: {matchLabels: {app: {{ .name }}}}
  template:
    metadata: {labels: {app: {{ .name }}}}
    spec: {{ include "pod" . | indent 6 }}
{{- else if eq .kind "Pod" }}
apiVersion: v1
spec: {{ include "pod" . | indent 2 }}
{{- else if eq .kind "PersistentVolumeClaim" }}
apiVersion: v1
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
{{- else }}
apiVersion: v1
{{- end }}
{{- end }}

{{- range $short := include "objects" . | replace "<no value>" "" | fromYamlArray }}
{{- if kindIs "string" $short }}{{ fail $short }}{{ end }}
{{- $annotations := $short.annotations | default dict }}
{{- range $field, $key := dict "hook" "helm.sh/hook" "weight" "helm.sh/hook-weight" "policy" "helm.sh/hook-delete-policy" }}
{{- if hasKey $short $field }}{{ $_ := set $annotations $key (get $short $field | toString) }}{{ end }}
{{- end }}
{{- $metadata := set (pick $short "name" "generateName" "namespace") "annotations" $annotations }}
{{- $rest := omit $short "name" "generateName" "namespace" "annotations" "hook" "weight" "policy" "as" "run" "account" "claim" }}
---
{{ mergeOverwrite (include "defaults" $short | fromYaml) $rest (dict "metadata" $metadata) | toYaml }}
{{- end }}
