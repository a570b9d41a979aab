package scheduler

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/plan"
)

// pacedSlot is how long the pacer has made one slot wait.
type pacedSlot struct {
	slot time.Time
	// since is zero unless it is waiting now.
	since  time.Time
	waited time.Duration
}

// startItem is a start's place in the queue, and among those that wait for the pacer.
func startItem(start *plan.Start) queue.Item {
	if start.Backlog {
		// With its slot's age it would at once get the share that is kept for work that has waited.
		return queue.Item{Priority: queue.Backlog, Rank: start.Priority}
	}
	return queue.Item{Priority: queue.Start, Rank: start.Priority, Since: start.Due}
}

// startRequest is nil unless a Job is to be created.
func startRequest(start *plan.Start) *queue.StartRequest {
	if start == nil || start.AfterPods {
		return nil
	}
	return &queue.StartRequest{Job: start.Name, Item: startItem(start), LastChance: start.LastChance}
}

// admit asks the pacer for a place, unless the Job controller will have nothing to do.
func (s *starter) admit(e *evaluation, job *batchv1.Job) bool {
	key, request, paced := e.known.CronJob.Key(), startRequest(e.plan.Start), &e.memory.start.paced
	if slot := e.plan.Start.Slot; !slot.Equal(paced.slot) {
		*paced = pacedSlot{slot: slot}
	}
	if !paced.since.IsZero() {
		paced.waited, paced.since = paced.waited+e.now.Sub(paced.since), time.Time{}
	}
	if request == nil || !state.IsUnstarted(job) {
		s.pacer.Refresh(key, nil)
		return true
	}
	admitted := s.pacer.Admit(key, *request)
	if !admitted {
		paced.since = e.now
	}
	return admitted
}
