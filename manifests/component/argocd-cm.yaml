apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  # Argo CD 3 calls a CRD degraded while its cache still shows it being installed,
  # which fails any sync of several waves. It has already waited for the CRD when
  # it applied it, so only a refusal needs reporting.
  resource.customizations.health.apiextensions.k8s.io_CustomResourceDefinition: |
    if obj.metadata.deletionTimestamp ~= nil then
      return {status = "Progressing", message = "CRD is terminating"}
    end
    for _, c in ipairs(obj.status and obj.status.conditions or {}) do
      if c.type == "NamesAccepted" and c.status == "False" then
        return {status = "Degraded", message = c.message}
      end
    end
    return {status = "Healthy"}
