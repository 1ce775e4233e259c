{{- $name := printf "%s-database" .Release.Name }}
{{- $live := lookup "v1" "Secret" .Release.Namespace $name }}
# Kept through lookup, which native Argo CD leaves empty.
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
data:
  password: {{ dig "data" "password" (randAlphaNum 24 | b64enc) $live | quote }}
