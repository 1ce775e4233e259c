# The pods wait for this Job. Native Argo CD would wait for the pods first.
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-migrate-{{ .Release.Revision }}
  annotations:
    helm.sh/hook: post-install,post-upgrade
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    spec: {{- include "shop.task" (list $ "migrate") | nindent 6 }}
