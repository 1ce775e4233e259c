apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-prepare
  annotations:
    helm.sh/hook: pre-upgrade
    helm-lifecycle/when: updated Deployment/{{ .Release.Name }}-web
spec:
  template:
    spec: {{- include "shop.task" (list $ "prepare") | nindent 6 }}
