# A chart that Argo CD pulls, with its own credentials, and values given here.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: airflow
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://charts.example.com
    chart: airflow
    targetRevision: 1.18.0
    plugin:
      name: helm-lifecycle
      parameters:
        - name: values
          string: |
            executor: KubernetesExecutor
        - name: set
          map:
            scheduler.replicas: "2"
  destination:
    server: https://kubernetes.default.svc
    namespace: airflow
  syncPolicy:
    automated: {prune: true}
    syncOptions: [CreateNamespace=true]
