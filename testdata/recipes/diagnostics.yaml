apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-diagnostics
  annotations:
    argocd.argoproj.io/hook: SyncFail
spec:
  template:
    spec: {{- include "shop.task" (list $ "diagnostics") | nindent 6 }}
