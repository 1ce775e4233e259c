apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-reindex
  annotations:
    helm.sh/hook: pre-upgrade
    helm-lifecycle/when: changed
spec:
  template:
    spec: {{- include "shop.task" (list $ "reindex") | nindent 6 }}
