{{/* The pod of a Job that runs one of the shop's commands. Takes (list $ COMMAND). */}}
{{- define "shop.task" -}}
restartPolicy: Never
containers:
  - name: task
    image: {{ (first .).Values.image }}
    args: [{{ last . }}]
{{- end }}
