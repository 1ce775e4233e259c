apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-announce-end
  annotations:
    argocd.argoproj.io/hook: PostSync
spec:
  template:
    spec: {{- include "shop.task" (list $ "announce-end") | nindent 6 }}
