# A chart that the plugin pulls, with values from Git, once per environment.
# This stands in for a second source with `ref: values`.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: keystone
  namespace: argocd
spec:
  goTemplate: true
  generators:
    - list:
        elements: [{env: staging}, {env: production}]
  template:
    metadata:
      name: keystone-{{.env}}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/deploy.git
        targetRevision: main
        path: keystone
        plugin:
          name: helm-lifecycle
          parameters:
            - {name: chart, string: keystone}
            - {name: chart-repo, string: "oci://registry.example.com/charts"}
            - {name: chart-version, string: 1.2.3}
            - {name: release-name, string: keystone}
            - name: values-files
              array: [common.yaml, "{{.env}}.yaml"]
      destination:
        server: https://kubernetes.default.svc
        namespace: keystone-{{.env}}
      syncPolicy:
        automated: {prune: true}
        syncOptions: [CreateNamespace=true]
