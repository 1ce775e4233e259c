// Package plugin is generate: it answers Argo CD's request for a release's manifests.
//
// A request takes these steps, each in a file of its own:
//
//	generate.go     reads the Application, and sets previews and deletions aside
//	takeover.go     carries a release over from an Application that is gone
//	release.go      asks package revision for the number and the event
//	capabilities.go makes a new one of an API that has arrived, under follow-capabilities
//	entry.go        takes that revision from the store, and checks it if it is not synced yet
//	render.go       renders it if it is new, with package lookup answering the templates
//	keys.go         gives an install the keys that an earlier try has made
//	regenerate.go   hides an object from one revision's lookups
//	refusals.go     stops whatever could replace a value that the store does not hold
//	helmrecord.go   says what the sync does to Helm's own record, under helm-record
//	translation.go  has package translate rewrite the hooks for this sync
//
// forecast.go takes the same steps for the command diff, with every write kept in memory.
//
// It may import its subpackages, translate and the leaves of internal.
package plugin
