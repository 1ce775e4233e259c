# For Argo CD 3.0 to 3.4, which fails a sync on a CRD that is still being installed:
#
#   kubectl -n argocd patch configmap argocd-cm --patch-file manifests/samples/crd-health.yaml
#
# Argo CD waits for a CRD when it applies one, so only a refusal needs reporting.
data:
  resource.customizations.health.apiextensions.k8s.io_CustomResourceDefinition: |
    for _, c in ipairs(obj.status and obj.status.conditions or {}) do
      if c.type == "NamesAccepted" and c.status == "False" then
        return {status = "Degraded", message = c.message}
      end
    end
    return {status = "Healthy"}
