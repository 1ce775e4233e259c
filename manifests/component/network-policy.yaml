# Adds to Argo CD's own policy for the repo-server pod: watch's metrics are as
# reachable as the repo-server's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: helm-lifecycle-metrics
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: argocd-repo-server
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
      ports:
        - port: 8090
