package scheduler

import (
	"slices"
	"time"

	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/plan"
)

// action is one kind of request, or a few that belong together.
type action uint8

const (
	noAction action = iota
	verifyJob
	startJob
	inspectJobs
	storeRecord
	fileRuns
	claimJobs
	sendWarnings
	pruneJobs
	restoreTTLs
	sendNormal
)

// step is the next thing to do for a CronJob.
type step struct {
	action action
	item   queue.Item
	// wakeAt is when to evaluate again if nothing changes.
	wakeAt time.Time
}

// candidate is an action that may be wanted, and may have to wait.
type candidate struct {
	action    action
	item      queue.Item
	wanted    bool
	notBefore time.Time
}

// nextStep chooses the most urgent action that is wanted and need not wait. It changes nothing.
func nextStep(e *evaluation) step {
	if e.jobToVerify != nil {
		return firstReady(time.Time{}, candidate{verifyJob, queue.Item{Priority: queue.Start}, true, e.memory.verifyRetry.notBefore(e.now)})
	}
	wakeAt := plan.Earliest(e.plan.WakeAt, e.cannotWaitFrom)
	if since := e.known.UnwatchedSince; !since.IsZero() {
		wakeAt = plan.Earliest(wakeAt, since.Add(state.WatchPatience))
	}

	m, records := e.memory, e.known.Records
	wakeAt = plan.Earliest(wakeAt, m.deliveries.retry.notBefore(e.now))
	at := func(priority queue.Priority) queue.Item { return queue.Item{Priority: priority} }
	unstored, recorded := records.NeedsWrite(), records.Recorded()
	if e.pacing.Waiting && records.OnlyNextRun() && len(e.plan.Prune)+len(e.plan.Claim)+len(e.plan.RestoreTTL) == 0 {
		// The start's write will carry it. A write for each paced slot would slow the whole burst.
		unstored = false
	}
	// Nothing waits for a ledger that has nothing in it yet.
	canWait := records.OnlyFirstLedger() && len(e.plan.Prune) == 0 && !m.outbox.HasWarnings()
	return firstReady(wakeAt,
		startCandidate(e),
		// Ahead of the store, so that one write has a failure and its cause.
		candidate{inspectJobs, at(queue.Record), len(e.plan.Inspect) > 0, m.runs.inspectRetry.notBefore(e.now)},
		candidate{storeRecord, at(queue.Record), unstored && !canWait, storeNotBefore(e)},
		candidate{fileRuns, at(queue.Record), e.plan.File.Urgent, m.runs.fileRetry.notBefore(e.now)},
		candidate{claimJobs, at(queue.Record), recorded && len(e.plan.Claim) > 0, m.claimRetries.notBefore(e.plan.Claim, e.now)},
		candidate{sendWarnings, at(queue.Record), m.outbox.HasWarnings(), plan.Latest(m.warnRetry.notBefore(e.now), m.outbox.WarningsNotBefore(e.now))},
		candidate{pruneJobs, at(queue.Prune), recorded && len(e.plan.Prune) > 0, m.pruneRetries.notBefore(e.plan.Prune, e.now)},
		candidate{restoreTTLs, at(queue.Prune), recorded && len(e.plan.RestoreTTL) > 0, m.ttlRetries.notBefore(e.plan.RestoreTTL, e.now)},
		candidate{sendNormal, at(queue.SendEvents), m.outbox.HasNormal() && records.StatusStored(), time.Time{}},
		candidate{storeRecord, at(queue.FirstLedger), unstored, storeNotBefore(e)},
		candidate{fileRuns, at(queue.History), e.plan.File.Due, m.runs.fileRetry.notBefore(e.now)},
	)
}

func firstReady(wakeAt time.Time, candidates ...candidate) step {
	for _, c := range candidates {
		if !c.wanted {
			continue
		}
		if c.notBefore.IsZero() {
			return step{action: c.action, item: c.item, wakeAt: wakeAt}
		}
		wakeAt = plan.Earliest(wakeAt, c.notBefore)
	}
	return step{wakeAt: wakeAt}
}

func startCandidate(e *evaluation) candidate {
	start := e.plan.Start
	if start == nil {
		return candidate{}
	}
	if e.pacing.Waiting {
		// The pacer wakes the key when there is a place.
		return candidate{wanted: !e.pacing.Until.IsZero(), notBefore: e.pacing.Until}
	}
	return candidate{action: startJob, item: startItem(start), wanted: true, notBefore: retryNotBefore(e)}
}

// retryNotBefore is zero unless the plan's start was refused a moment ago. Each new slot
// ends that wait, since under RunAll it cannot start before this one.
func retryNotBefore(e *evaluation) time.Time {
	if !e.plan.Start.Slot.Equal(e.memory.refusal.Slot) || plan.Reached(e.memory.slotAfterRefusal, e.now) {
		return time.Time{}
	}
	return e.memory.startRetry.notBefore(e.now)
}

func storeNotBefore(e *evaluation) time.Time {
	m := e.memory
	notBefore := plan.Latest(m.builtInWait.notBefore(e.now), m.storeRetry.notBefore(e.now))
	if e.known.Records.WasWritten() {
		// Something keeps removing the ledger, so do not race it.
		notBefore = plan.Latest(notBefore, m.restoreRetry.notBefore(e.now))
	}
	return notBefore
}

// dropsActiveJob reports whether the planned status takes a Job out of status.active.
func dropsActiveJob(e *evaluation) bool {
	dropped := func(job plan.JobRef) bool { return !slices.Contains(e.plan.Record.Status.Active, job) }
	return slices.ContainsFunc(e.cronJob().Stored.Status.Active, dropped)
}
