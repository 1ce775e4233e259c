# Installs the plugin as the manual says to, over a stand-in for Argo CD's manifests.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: argocd
resources: [workloads.yaml]
components: [../../../../manifests/component]
images:
  - {name: argocd-helm-lifecycle, newName: helm-lifecycle, newTag: e2e}
