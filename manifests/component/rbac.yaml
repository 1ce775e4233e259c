# What the plugin may do in Argo CD's namespace. Its rights in the store's
# namespace are in store.yaml.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: helm-lifecycle
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: helm-lifecycle
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: helm-lifecycle
subjects:
  - kind: ServiceAccount
    name: argocd-repo-server
