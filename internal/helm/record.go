package helm

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"

	"argocd-helm-lifecycle/internal/manifest"
)

// ErrNotARecord means that data is not a release as Helm stores it.
var ErrNotARecord = errors.New("it is not in Helm's format")

// RecordObjects returns the resources and then the hooks of a release that the
// Helm CLI has recorded, with Lists flattened. The data is the value of the key
// "release" in Helm's Secret, and source names that Secret in errors.
//
// It mirrors driver.decodeRelease of Helm 3.22. Helm does not export that,
// and the stand-in for a cluster through which its driver would is longer than this.
func RecordObjects(source string, data []byte) ([]manifest.Object, error) {
	var release struct {
		Manifest string
		Hooks    []struct{ Manifest string }
	}
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(data)))
	if err != nil || json.NewDecoder(text).Decode(&release) != nil {
		return nil, ErrNotARecord // the decoders' messages can quote a Secret
	}
	documents := manifest.Split(release.Manifest)
	for _, hook := range release.Hooks {
		documents = append(documents, manifest.Split(hook.Manifest)...)
	}
	var objects []manifest.Object
	for _, document := range documents {
		o, err := manifest.Parse(source, document)
		if err != nil {
			return nil, err
		}
		if o != nil {
			objects = append(objects, *o)
		}
	}
	return manifest.Flatten(objects)
}
