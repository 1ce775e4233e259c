# No version, so the plugin's name stays helm-lifecycle. No discover rule, so
# it renders only the Applications that name it.
apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: helm-lifecycle
spec:
  generate:
    command: [argocd-helm-lifecycle, generate]
  parameters:
    dynamic:
      command: [argocd-helm-lifecycle, parameters]
