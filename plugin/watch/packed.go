package watch

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"sync"

	"argocd-helm-lifecycle/plugin/application"
)

// packed is an Application's JSON, compressed. A whole fleet waits in this
// form while it is listed, and for as long as the store cannot be reached.
type packed []byte

// compressors spares each Application the megabyte that a new one takes.
var compressors = sync.Pool{New: func() any {
	compressor, _ := flate.NewWriter(nil, flate.BestSpeed) // It fails only on an unknown level.
	return compressor
}}

func pack(text []byte) packed {
	compressor, _ := compressors.Get().(*flate.Writer)
	defer compressors.Put(compressor)
	var data bytes.Buffer
	compressor.Reset(&data)
	// Writing to memory cannot fail.
	_, _ = compressor.Write(text)
	_ = compressor.Close()
	return data.Bytes()
}

// open returns what it could read along with an error, which as a rule includes the name.
func (p packed) open() (*application.Application, error) {
	var app application.Application
	return &app, json.NewDecoder(flate.NewReader(bytes.NewReader(p))).Decode(&app)
}

func openAll(waiting []packed) ([]*application.Application, error) {
	var apps []*application.Application
	for _, p := range waiting {
		app, err := p.open()
		if err != nil {
			return nil, err
		}
		apps = append(apps, app)
	}
	return apps, nil
}
