# Adds the plugin to a stock Argo CD. See docs/install.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - rbac.yaml
  - store.yaml

configurations:
  - fields.yaml

patches:
  - path: repo-server.yaml
  - path: controller-settings.yaml
  - path: argocd-cm.yaml
  - target: {kind: NetworkPolicy, name: argocd-repo-server-network-policy}
    path: metrics-ingress.yaml
  # store.yaml says why it only becomes a List here.
  - target: {kind: HelmLifecycleStore}
    patch: '[{"op": "replace", "path": "/kind", "value": "List"}]'
    options: {allowKindChange: true}
