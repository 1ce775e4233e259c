//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// journal is what the pods of one release have done.
type journal struct {
	mutex    sync.Mutex
	started  map[string]int  // how often each name has started
	done     map[string]bool // names that succeeded or became ready, and signals from the test
	running  int
	batches  [][]string // a batch lasts until none of its runs is left
	sequence []*process // every start of the sequence command
}

func newJournal() *journal {
	return &journal{started: map[string]int{}, done: map[string]bool{}}
}

// begin notes the start of a pod that runs to completion, and returns the function that notes its end.
func (j *journal) begin(name string) func(succeeded bool) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.running == 0 {
		j.batches = append(j.batches, nil)
	}
	j.running++
	j.started[name]++
	batch := len(j.batches) - 1
	return func(succeeded bool) {
		j.mutex.Lock()
		defer j.mutex.Unlock()
		j.running--
		j.done[name] = succeeded
		if !succeeded {
			name += "!"
		}
		j.batches[batch] = append(j.batches[batch], name)
	}
}

// signal lets go the pods that await a name.
func (j *journal) signal(name string) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.done[name] = true
}

func (j *journal) isDone(name string) bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.done[name]
}

func (j *journal) starts(name string) int {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return j.started[name]
}

// take returns and forgets what ran, in order: "a b+c d!" says that b and c overlapped and that d failed.
func (j *journal) take() (string, error) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	var words []string
	for _, batch := range j.batches {
		words = append(words, strings.Join(slices.Sorted(slices.Values(batch)), "+"))
	}
	if j.running > 0 {
		return "", fmt.Errorf("%d pods are still running after %q", j.running, words)
	}
	j.batches = nil
	return strings.Join(words, " "), nil
}

func (j *journal) addSequence(p *process) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.sequence = append(j.sequence, p)
}

func (j *journal) sequences() []*process {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return slices.Clone(j.sequence)
}
