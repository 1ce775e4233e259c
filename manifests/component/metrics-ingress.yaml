# Makes watch's metrics as reachable as the repo-server's own. This extends Argo
# CD's policy: a second one would cut the pod off wherever that has been removed.
- op: add
  path: /spec/ingress/-
  value:
    from:
      - namespaceSelector: {}
    ports:
      - port: 8090
