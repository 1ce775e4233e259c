package contract

import (
	"bytes"
	"context"
	"io"
	"path/filepath"
	"testing"

	"github.com/argoproj/argo-cd/v2/cmpserver/apiclient"
	"github.com/argoproj/argo-cd/v2/cmpserver/plugin"
	"github.com/argoproj/argo-cd/v2/common"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/cmp"
	"google.golang.org/grpc"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const commit = "0123456789abcdef0123456789abcdef01234567"

// stream carries a request from the repo-server's code to the sidecar's, in memory.
type stream[Response any] struct {
	grpc.ServerStream
	queue    []*apiclient.AppStreamRequest
	response Response
}

func (s *stream[Response]) Context() context.Context { return context.Background() }

func (s *stream[Response]) Send(request *apiclient.AppStreamRequest) error {
	// The sender reuses its buffer.
	if file := request.GetFile(); file != nil {
		request = cmp.AppFileRequest(bytes.Clone(file.Chunk))
	}
	s.queue = append(s.queue, request)
	return nil
}

func (s *stream[Response]) Recv() (*apiclient.AppStreamRequest, error) {
	if len(s.queue) == 0 {
		return nil, io.EOF
	}
	next := s.queue[0]
	s.queue = s.queue[1:]
	return next, nil
}

func (s *stream[Response]) SendAndClose(response Response) error {
	s.response = response
	return nil
}

// send packs testdata/repo as the repo-server does.
func send[Response any](t *testing.T, env []string) *stream[Response] {
	t.Helper()
	repo, err := filepath.Abs("testdata/repo")
	must(t, err)
	s := &stream[Response]{}
	must(t, cmp.SendRepoStream(t.Context(), filepath.Join(repo, "chart"), repo, s, env, nil))
	return s
}

// sidecar returns argocd-cmp-server's service, configured by our plugin.yaml.
func sidecar(t *testing.T) *plugin.Service {
	t.Helper()
	t.Setenv(common.EnvCMPWorkDir, t.TempDir())
	t.Setenv("HELM_LIFECYCLE_IMAGE", "registry.invalid/plugin")
	config, err := plugin.ReadPluginConfig(root)
	must(t, err)
	service := plugin.NewService(plugin.CMPServerInitConstants{PluginConfig: *config})
	must(t, service.Init(common.GetCMPWorkDir()))
	return service
}

func generate(t *testing.T, app *v1alpha1.Application) ([]*unstructured.Unstructured, error) {
	t.Helper()
	source := app.Spec.GetSource()
	env, err := source.Plugin.Parameters.Environ()
	must(t, err)
	s := send[*apiclient.ManifestResponse](t, append(env,
		"ARGOCD_APP_NAME="+app.InstanceName("argocd"), "ARGOCD_APP_NAMESPACE="+app.Spec.Destination.Namespace,
		"ARGOCD_APP_REVISION="+commit, "ARGOCD_APP_SOURCE_REPO_URL="+source.RepoURL, "ARGOCD_APP_SOURCE_PATH="+source.Path,
		"KUBE_VERSION=1.30", "KUBE_API_VERSIONS=v1,batch/v1,example.com/v1"))
	if err := sidecar(t).GenerateManifest(s); err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for _, manifest := range s.response.Manifests {
		object, err := v1alpha1.UnmarshalToUnstructured(manifest)
		must(t, err)
		objects = append(objects, object)
	}
	return objects, nil
}
