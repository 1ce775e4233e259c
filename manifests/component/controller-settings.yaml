apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cmd-params-cm
data:
  # Ends a sync whose workloads wait for a hook that failed. It applies to every
  # Application, so keep it above your longest sync.
  controller.sync.timeout.seconds: "7200"
  # With batching, the controller can miss that a delete hook is still running.
  controller.cluster.cache.batch.events.processing: "false"
