// Package protocol holds each name and text that one process writes and another reads.
//
// generate has no rights in a destination and cannot write to an Application.
// What it needs to know later, it puts into the names of ConfigMaps (the record,
// the attempt and the latch) and into the first words of its errors. Argo CD
// copies both into the Application's status, where generate and watch read them.
// They are in users' clusters, so every later version must still read them.
//
// It imports nothing of this project.
package protocol
