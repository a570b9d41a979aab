package scheduler

import (
	"time"

	"github.com/punctual-cron/punctual/controller/internal/events"
	"github.com/punctual-cron/punctual/controller/internal/queue"
)

// memory is what this process remembers about a CronJob from one sync to the next.
// A restart loses it, and no promise depends on it.
type memory struct {
	// name is for the observer, which has to be told when the CronJob is gone.
	name       string
	hasPlanned bool
	outbox     events.Outbox
	// waitingSince is when the step that is queued was first wanted.
	waitingSince time.Time

	// Each kind of step has its own part.
	start       startState
	verifyRetry queue.Backoff
	record      recordState
	inspect     inspectState
	cleanup     cleanupState
	rival       rivalState
	// warned says which lasting conditions have had their Warning.
	warned struct{ takeOver, guard, history bool }
}

// startWaiting gives a step its place in the queue. Unless it has a due time, it
// waits from when it was first wanted.
func (m *memory) startWaiting(next step, now time.Time) queue.Next {
	if next.action == noAction {
		m.waitingSince = time.Time{}
		return queue.Next{WakeAt: next.wakeAt}
	}
	if next.item.Since.IsZero() {
		if m.waitingSince.IsZero() {
			m.waitingSince = now
		}
		next.item.Since = m.waitingSince
	}
	return queue.Next{Item: &next.item, WakeAt: next.wakeAt}
}
