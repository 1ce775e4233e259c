//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// workarounds counts the times that the suite has done for Argo CD what a user's cluster would not.
var workarounds atomic.Int32

// workedAround prints whether or not the test passes, so that no run hides how much help it had.
func workedAround(format string, args ...any) {
	fmt.Printf("e2e: workaround %d: %s\n", workarounds.Add(1), fmt.Sprintf(format, args...))
}

// reviveRequests writes to the Application while a refresh or a sync stands
// unanswered, whoever asked for it. The controller can overwrite the request in
// its own cache (writeBackToInformer), and then misses it for minutes. Any other
// write shows it the request again.
func (a *application) reviveRequests(ctx context.Context) {
	for lastVersion := ""; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(10 * time.Second):
		}
		live, err := a.get()
		if err != nil {
			continue
		}
		request := live.unansweredRequest()
		if request != "" && live.ResourceVersion == lastVersion {
			patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"e2e/written": %q}}}`, lastVersion)
			_, err := a.client().Patch(ctx, a.name, types.MergePatchType, patch, metav1.PatchOptions{})
			workedAround("wrote to Application %s, whose %s is unanswered (error: %v)", a.name, request, err)
		}
		lastVersion = live.ResourceVersion
	}
}

// unansweredRequest names what the controller has been asked for and has not
// answered, or returns "". A sync that has begun gets no help, since it may be
// the plugin that holds it up.
func (o *applicationObject) unansweredRequest() string {
	switch {
	case o.Annotations[refreshAnnotation] != "":
		return "refresh"
	case o.Operation != nil && o.Status.OperationState == nil:
		return "sync"
	}
	return ""
}
