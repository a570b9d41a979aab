package invariant

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
)

// faults is what the marks say went wrong, and when.
type faults struct {
	// active is all the time in which any fault may have been active.
	active                  spans
	interruptions, overlaps spans
	resumes, eventsLost     spans
	// restores are each from a backup of etcd to its restore.
	restores spans
	// failedRequests is by namespace.
	failedRequests map[string][]failedRequest
}

type failedRequest struct {
	at   int
	name string
}

func newFaults(changes []Change) *faults {
	f := &faults{active: spans{{-1, never}}, failedRequests: map[string][]failedRequest{}}
	for at := range changes {
		switch change := &changes[at]; change.Kind {
		case FaultsBegan:
			f.active.open(at)
		case FaultsEnded:
			f.active.close(at)
		case Interrupted:
			f.interruptions.open(at)
		case Resumed:
			f.interruptions.close(at)
			f.resumes = append(f.resumes, span{at, at})
		case BackedUp:
			f.active.open(at)
			f.interruptions.open(at)
			f.restores.open(at)
		case Restored:
			f.restores.close(at)
		case OverlapBegan:
			f.overlaps.open(at)
		case OverlapEnded:
			f.overlaps.close(at)
		case EventsLost:
			f.eventsLost = append(f.eventsLost, span{at, at})
		case RequestFailed:
			namespace := change.Target.Namespace
			f.failedRequests[namespace] = append(f.failedRequests[namespace], failedRequest{at, change.Target.Name})
		}
	}
	return f
}

// healthy returns the time in which no fault was active.
func (f *faults) healthy() (healthy spans) {
	for _, faults := range f.active {
		healthy.close(faults.from)
		if faults.to != never {
			healthy.open(faults.to)
		}
	}
	return healthy
}

// requestFailed reports whether a request failed that may have been about a CronJob or its Jobs.
func (f *faults) requestFailed(cronJob types.NamespacedName, during span) bool {
	concerns := func(r failedRequest) bool {
		return during.contains(r.at) && (r.name == "" || r.name == cronJob.Name || strings.HasPrefix(r.name, cronJob.Name+"-"))
	}
	return slices.ContainsFunc(f.failedRequests[cronJob.Namespace], concerns) || slices.ContainsFunc(f.failedRequests[""], concerns)
}

// affect reports whether any fault may have touched a CronJob.
func (f *faults) affect(cronJob types.NamespacedName, during span) bool {
	return f.active.overlap(during) || f.requestFailed(cronJob, during)
}
