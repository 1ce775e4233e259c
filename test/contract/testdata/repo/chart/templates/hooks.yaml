{{- range list
  (list "schema" "pre-install" "5" "hook-succeeded")
  (list "users" "pre-install" "-5" "before-hook-creation")
  (list "backup" "pre-upgrade" "0" "hook-failed")
  (list "seed" "post-install" "0" "before-hook-creation")
  (list "purge" "post-delete" "0" "before-hook-creation")
  (list "smoke" "test" "0" "before-hook-creation") }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ index . 0 }}
  annotations:
    helm.sh/hook: {{ index . 1 }}
    helm.sh/hook-weight: {{ index . 2 | quote }}
    helm.sh/hook-delete-policy: {{ index . 3 }}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: main, image: registry.invalid/task}]
{{- end }}
