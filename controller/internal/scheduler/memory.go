package scheduler

import (
	"time"

	"github.com/punctual-cron/punctual/controller/internal/events"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/plan"
)

// memory is what this process remembers about a CronJob from one sync to the next.
// A restart loses it, and no promise depends on it.
type memory struct {
	hasPlanned bool
	outbox     events.Outbox
	// waitingSince is when the step that is queued was first wanted.
	waitingSince time.Time

	// What became of the latest attempt to start a Job.
	refusal          plan.Refusal
	slotAfterRefusal time.Time
	ambiguousCreate  *ambiguousCreate
	conflicts        int
	paced            pacedSlot
	// hungAt is when a start last failed after a long time.
	hungAt time.Time

	// storeErr is what became of the latest attempt to store the record.
	storeErr error

	// readSinceTakeOver is the take-over of its namespace after which the CronJob was read afresh.
	readSinceTakeOver time.Time

	runs       runMemory
	deliveries deliveries

	// What has been reported already.
	ledgerRefused, warnedOfTakeOver, warnedOfGuard bool
	otherWrite                                     time.Time

	// probedActive is status.active as a probe of the guard found it, until our next status write.
	probedActive []plan.JobRef

	// What must wait.
	verifyRetry, startRetry, storeRetry, restoreRetry, warnRetry, builtInWait backoff
	pruneRetries, claimRetries, ttlRetries                                    jobRetries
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
