# Lets templates `lookup` live objects in one destination namespace:
#
#   kubectl apply -n NAMESPACE -f manifests/lookup/rbac.yaml
#
# Whoever can commit a chart that deploys there can then print what it reads,
# Secrets included. Fit the rules to the kinds that your charts look up.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: helm-lifecycle-lookup
rules:
  # No wildcard: `get` on pods/exec would allow running commands.
  - apiGroups: [""]
    resources: [configmaps, endpoints, persistentvolumeclaims, pods, secrets, serviceaccounts, services]
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [daemonsets, deployments, statefulsets]
    verbs: [get, list]
  - apiGroups: [batch]
    resources: [cronjobs, jobs]
    verbs: [get, list]
  - apiGroups: [networking.k8s.io]
    resources: [ingresses]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: helm-lifecycle-lookup
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: helm-lifecycle-lookup
subjects:
  - kind: ServiceAccount
    name: argocd-repo-server
    namespace: argocd
