package guard

import (
	"os"
	"runtime"
	"runtime/debug"
)

// A small render is over before the heap is worth collecting, so the first
// collection is put off. This package imports only the standard library, so it
// is initialised ahead of the libraries whose start-up would cause one.
func init() {
	const first, later = 500, 150
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(first)
		runtime.AddCleanup(new([32]byte), func(percent int) { debug.SetGCPercent(percent) }, later)
	}
}
