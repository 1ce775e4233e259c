# For an Argo CD with `application.namespaces` set: lets the plugin read
# Applications in every namespace. Restart the repo-server afterwards, as watch
# picks its scope when it starts.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: helm-lifecycle-applications
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: helm-lifecycle-applications
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: helm-lifecycle-applications
subjects:
  - kind: ServiceAccount
    name: argocd-repo-server
    namespace: argocd
