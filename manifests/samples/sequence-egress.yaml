# For a destination namespace that denies egress. The sequence pod talks to the
# API server alone, by IP address, so it needs no DNS. To narrow the rule, add
# the addresses that `kubectl -n default get endpointslice kubernetes` shows.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: helm-lifecycle-sequence
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: helm-lifecycle-sequence
  policyTypes: [Egress]
  egress:
    - ports:
        - {protocol: TCP, port: 443}
        - {protocol: TCP, port: 6443}
