package protocol

// NotAwaitedAnnotation is "true" on a resource that must not hold up a sync.
// The health rule in manifests/component/argocd-cm.yaml reads it.
const NotAwaitedAnnotation = "helm-lifecycle/not-awaited"
