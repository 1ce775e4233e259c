package helm

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// A witness notes which files and APIs the templates of one render ask for.
//
// Helm has no hook for that, so templates get stand-ins for .Files and
// .Capabilities.APIVersions. These must remain a map and a list, since charts
// range over them and copy them, and so they cannot point to their witness.
// They find it in a variable, which one render holds at a time.
type witness struct {
	names, globs map[string]bool
	apis         map[string]bool
	// helmFiles is the type of Helm's own .Files, which does the reading.
	helmFiles reflect.Type
}

var (
	rendering sync.Mutex
	current   *witness
)

func startWitness() *witness {
	rendering.Lock()
	current = &witness{names: map[string]bool{}, globs: map[string]bool{}, apis: map[string]bool{}}
	return current
}

func (*witness) stop() {
	current = nil
	rendering.Unlock()
}

func (w *witness) reads() Reads {
	return Reads{Names: slices.Sorted(maps.Keys(w.names)), Globs: slices.Sorted(maps.Keys(w.globs))}
}

// prologue returns a template that puts the stand-in for .Files in place. It
// reaches Go through a key of release, which is gone before any other template
// runs: Helm runs the template with the deepest path first (sortTemplates).
func (w *witness) prologue(release Values) File {
	const key, depth = "watchFiles", 256
	release[key] = func(top Values) string {
		delete(release, key)
		w.watchFiles(top)
		return ""
	}
	return File{Name: "templates/" + strings.Repeat("~/", depth) + "prologue", Data: []byte("{{ call .Release." + key + " . }}")}
}

// watchFiles takes what the templates of a chart know as the dot. They all share that one map.
func (w *witness) watchFiles(dot Values) {
	original := reflect.ValueOf(dot["Files"])
	w.helmFiles = original.Type()
	dot["Files"] = original.Convert(reflect.TypeFor[files]()).Interface()
	for _, subchart := range dot["Subcharts"].(Values) {
		w.watchFiles(subchart.(Values))
	}
}

// files stands in for .Files. Its methods are those of Helm's engine.files.
type files map[string][]byte

type fileReader interface {
	Get(name string) string
	GetBytes(name string) []byte
	Lines(name string) []string
	AsConfig() string
	AsSecrets() string
}

func (f files) original() reflect.Value { return reflect.ValueOf(f).Convert(current.helmFiles) }

func (f files) one(name string) fileReader {
	current.names[name] = true
	return f.original().Interface().(fileReader)
}

func (f files) all() fileReader {
	current.globs[EveryFile] = true
	return f.original().Interface().(fileReader)
}

func (f files) Get(name string) string      { return f.one(name).Get(name) }
func (f files) GetBytes(name string) []byte { return f.one(name).GetBytes(name) }
func (f files) Lines(name string) []string  { return f.one(name).Lines(name) }
func (f files) AsConfig() string            { return f.all().AsConfig() }
func (f files) AsSecrets() string           { return f.all().AsSecrets() }

// MarshalJSON is reached by toYaml and toJson, of .Files or of the whole dot.
func (f files) MarshalJSON() ([]byte, error) { return json.Marshal(f.all()) }

// Glob counts every match as read, and hands Helm's own type back.
func (f files) Glob(pattern string) any {
	current.globs[pattern] = true
	return f.original().MethodByName("Glob").Call([]reflect.Value{reflect.ValueOf(pattern)})[0].Interface()
}

// APIVersions stands in for .Capabilities.APIVersions.
type APIVersions []string

// Has is for templates alone.
func (a APIVersions) Has(api string) bool {
	current.apis[api] = slices.Contains(a, api)
	return current.apis[api]
}
