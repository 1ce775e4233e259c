package chart

import (
	"argocd-helm-lifecycle/internal/helm"
	"argocd-helm-lifecycle/internal/helm/helm3"
	"argocd-helm-lifecycle/internal/helm/helm4"
	"argocd-helm-lifecycle/plugin/request"
)

func engineFor(version request.HelmVersion) helm.Engine {
	if version == request.Helm4 {
		return helm4.Engine{}
	}
	return helm3.Engine{}
}
