apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: Job, name: .*-migrate-.*}
    patch: |
      - {op: replace, path: /metadata/annotations/helm.sh~1hook, value: post-upgrade}
      - {op: add, path: /spec/backoffLimit, value: 0}
