apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-check-health
  annotations:
    argocd.argoproj.io/hook: PostSync
    helm-lifecycle/when: created Deployment/{{ .Release.Name }}-web
spec:
  template:
    spec: {{- include "shop.task" (list $ "check-health") | nindent 6 }}
