package lookup

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"argocd-helm-lifecycle/internal/manifest"
	"argocd-helm-lifecycle/internal/protocol"
)

// AsServed does to an object what the API server would, as far as charts depend on it.
func AsServed(o manifest.Object, key manifest.Key) (manifest.Fields, error) {
	fields, err := o.Decode()
	if err != nil {
		return nil, err
	}
	dropNulls(fields)
	metadata := manifest.Child(fields, "metadata")
	if key.Namespace != "" {
		metadata["namespace"] = key.Namespace
	}
	switch {
	case o.Is("", "Namespace"):
		manifest.Child(metadata, "labels")[corev1.LabelMetadataName] = key.Name
	case o.Is("", "Secret"):
		encodeSecret(fields)
	}
	return fields, nil
}

func encodeSecret(fields manifest.Fields) {
	data := manifest.Child(fields, "data")
	for name, value := range data {
		data[name] = strings.ReplaceAll(strings.ReplaceAll(fmt.Sprint(value), "\n", ""), "\r", "")
	}
	for name, value := range manifest.Child(fields, "stringData") {
		data[name] = base64.StdEncoding.EncodeToString(fmt.Append(nil, value))
	}
	delete(fields, "stringData")
	if len(data) == 0 {
		delete(fields, "data")
	}
	if kind, _ := fields["type"].(string); kind == "" {
		fields["type"] = "Opaque"
	}
}

func dropNulls(fields manifest.Fields) {
	for key, value := range fields {
		if child, ok := value.(manifest.Fields); ok {
			dropNulls(child)
		} else if value == nil {
			delete(fields, key)
		}
	}
}

// Stamp is the mark that Helm puts on each resource that it applies (setMetadataVisitor), and that charts test for.
type Stamp struct{ Release, Namespace string }

// Helm's annotations on a resource.
const (
	ReleaseAnnotation   = "meta.helm.sh/release-name"
	NamespaceAnnotation = "meta.helm.sh/release-namespace"
)

func (s Stamp) put(fields manifest.Fields) {
	metadata := manifest.Child(fields, "metadata")
	manifest.Child(metadata, "labels")["app.kubernetes.io/managed-by"] = "Helm"
	annotations := manifest.Child(metadata, "annotations")
	annotations[ReleaseAnnotation], annotations[NamespaceAnnotation] = s.Release, s.Namespace
}

// Sum is a hash of an answer that leaves out what changes by itself, such as a status. It is "" for no object.
func Sum(found []manifest.Fields) string {
	if len(found) == 0 {
		return ""
	}
	parts := make([]string, len(found))
	for i, fields := range found {
		content := maps.Clone(fields)
		content["metadata"] = identity(fields, "name")
		delete(content, "status")
		text, _ := json.Marshal(content) // it was decoded from JSON or YAML
		parts[i] = string(text)
	}
	return protocol.Hash(16, parts...)
}
