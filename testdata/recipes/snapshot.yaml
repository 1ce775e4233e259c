apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-snapshot
  annotations:
    helm.sh/hook: pre-upgrade,pre-delete
    helm-lifecycle/when: removed PersistentVolumeClaim/{{ .Release.Name }}-cache
spec:
  template:
    spec: {{- include "shop.task" (list $ "snapshot") | nindent 6 }}
