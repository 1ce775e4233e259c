# Made once. Native Argo CD would replace it, and the data could not be decrypted.
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-key
  annotations:
    helm.sh/hook: pre-install
stringData:
  key: {{ randAlphaNum 32 | quote }}
