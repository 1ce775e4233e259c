// Package plugin is the pipeline behind each command that deals with a release.
//
// Generate takes a request through four steps, each with a package of its own:
//
//	request    Argo CD's variables and parameters
//	revision   the number and the event, from the Application and the ledger
//	store      that revision's objects, rendered by package chart if they are new
//	translate  Helm's hooks for this event, as Argo CD's
//
// Offline is the same with no cluster. Adopt and Describe work on the store for people.
package plugin
