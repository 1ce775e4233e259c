apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-web
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      initContainers:
        - {name: wait-for-migration, image: {{ .Values.image | quote }}, args: [wait]}
      containers:
        - {name: web, image: {{ .Values.image | quote }}}
