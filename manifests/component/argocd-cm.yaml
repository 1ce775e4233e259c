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
  # Argo CD waits for a Prometheus that has no status yet, and fails the sync when its
  # operator first reports that no pod is ready. Helm does not wait, so neither does
  # this rule. Once there is a status, its verdicts are those of Argo CD's own.
  resource.customizations.health.monitoring.coreos.com_Prometheus: |
    if obj.status == nil then
      return {status = "Healthy", message = "No operator has reported on it yet"}
    end
    for _, c in ipairs(obj.status.conditions or {}) do
      if c.type == "Available" then
        local verdict = "Degraded"
        if c.status == "True" then
          verdict = "Healthy"
        elseif c.reason == "SomePodsNotReady" then
          verdict = "Progressing"
        end
        return {status = verdict, message = c.message or c.reason}
      end
    end
    return {status = "Progressing", message = "Its operator has not said whether it is available"}
  # Argo CD holds a sync with post hooks until an APIService is available, and Helm does
  # not. One that the plugin has marked counts as healthy for its first five minutes of
  # being unavailable. After that, and for any other, the verdict is Argo CD's own.
  resource.customizations.health.apiregistration.k8s.io_APIService: |
    local os = require("os")
    local available = {lastTransitionTime = obj.metadata.creationTimestamp}
    local message = "Waiting to be processed"
    for _, c in ipairs(obj.status and obj.status.conditions or {}) do
      if c.type == "Available" then
        available, message = c, (c.reason or "") .. ": " .. (c.message or "")
      end
    end
    local marked = (obj.metadata.annotations or {})["helm-lifecycle/not-awaited"] == "true"
    -- Given a time, os.date always uses the local zone. So it gets the time of day in UTC.
    local fiveMinutesAgo = os.date("%Y-%m-%dT%H:%M:%SZ", os.time(os.date("!*t")) - 300)
    local recent = (available.lastTransitionTime or "") > fiveMinutesAgo
    local verdict = "Progressing"
    if available.status == "True" or (marked and recent) then
      verdict = "Healthy"
    end
    return {status = verdict, message = message}
  # Argo CD waits for a claim to bind, which most storage does only once a pod mounts it.
  # The plugin marks a claim that no pod of the sync may mount, and it is then healthy
  # while pending. Every other verdict is Argo CD's own.
  resource.customizations.health.PersistentVolumeClaim: |
    local phase = obj.status and obj.status.phase or ""
    local marked = (obj.metadata.annotations or {})["helm-lifecycle/not-awaited"] == "true"
    if marked and phase == "Pending" then
      return {status = "Healthy", message = "Not bound yet"}
    end
    local verdicts = {Bound = "Healthy", Pending = "Progressing", Lost = "Degraded"}
    return {status = verdicts[phase] or "Unknown"}
