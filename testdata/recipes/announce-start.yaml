apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-announce-start
  annotations:
    helm.sh/hook: pre-install,pre-upgrade
    helm.sh/hook-weight: "-1000"
spec:
  template:
    spec: {{- include "shop.task" (list $ "announce-start") | nindent 6 }}
