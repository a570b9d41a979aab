// Package plan decides what to do about one CronJob. Make is a pure function:
// there is no client, clock, log or metric here.
//
// A decision has three parts: the Input that came in, what held before (see
// recall), and the Plan that goes out. A rule reads the first two and writes the third.
package plan

import (
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Plan lists what to start, store, delete and report, and when to plan again.
type Plan struct {
	// Start is nil unless a slot should start now.
	Start *Start
	// HeldDue is when the slot that is blocked or refused was due, if there is one.
	HeldDue time.Time
	// ResumeAt is set while a freeze is over and resumeOver delays the owed start.
	ResumeAt time.Time
	// SuccessDue is when expectSuccessWithin runs out, if that is set.
	SuccessDue time.Time
	// Record is what should be stored. Pass it to the next plan as Input.Remembered.
	Record Record
	// NoLedgerYet means that only Record's status should be stored.
	NoLedgerYet bool
	// Prune lists the Jobs past the history limits, oldest first, and those that expired while
	// suspended. They may be deleted only once Record is stored.
	Prune []JobRef
	// RestoreTTL lists the Jobs to give their template's TTL, once Record is stored.
	RestoreTTL []JobRef
	// Claim lists the Jobs to make the CronJob the controller of, once Record is stored.
	Claim []JobRef

	// Inspect lists the Jobs whose Pods are to be read; see Input.Inspections.
	Inspect []Job
	// File says whether the ledger's runs are to move to the history now.
	File Filing
	// Send has the notices to deliver, oldest first. One that the ledger has no room for is in no later plan.
	Send []v1alpha1.Notice

	// Ended has the runs whose outcome and cause became known in this plan.
	Ended []v1alpha1.Run
	// LostRuns and LostNotices count what the ledger had no room for.
	LostRuns, LostNotices int
	// Misses and Events are new: a plan that remembers this one does not repeat
	// them, except that MissingJob is repeated until Record is stored.
	Misses []v1alpha1.Miss
	Events []Event

	// WakeAt is when the plan changes with time alone. It is zero if it never does.
	WakeAt time.Time
}

// Filing is the move of a ledger's runs to the history.
type Filing struct {
	Runs []v1alpha1.Run
	Due  bool
	// Urgent means that one of them is a failure.
	Urgent bool
}

// Make decides what to do at the given time. It does not change its input.
func Make(input Input, now time.Time) Plan {
	in, now := &input, WholeSeconds(now)
	if !in.Runner.IsPunctual() {
		return leaveToOthers(in)
	}

	// 1. Go on from the newer of the stored record and the remembered one.
	before := recall(in, now)
	out := startFrom(in, &before, now)

	// 2. Enter the Jobs that have finished, and list those that have not.
	expireSuspendedJobs(in, &out, now)
	noticeStarts(in, &out, now)
	countOutcomes(in, &out, now)
	excuseFailures(in, &out.Record.Ledger)
	listActive(in, &out, now)
	expectSuccess(in, &out, now)
	noticeRecovery(in, &before, &out)

	// 3. Read the schedule and the policy's calendar.
	timetable := ReadTimetable(in, &before.record.Ledger, now)
	for _, warning := range timetable.Warnings {
		out.warnOnce(&before, warning)
	}

	// 4. Find what holds every slot, and what has held the owed ones. Make an edit count
	// from when it was made, and enter the slots that have Jobs.
	hold := &out.Record.Ledger.Hold
	hold.Reason = holdReason(in, &timetable, &out.Record.Ledger)
	freezes := recallFreezes(in, &before, now)
	slots := newAccount(in, &out.Record, recallHolds(in, &before, freezes, &out.Record, now), now)
	followEdits(in, &before, &timetable, &slots)
	slots.enterStarts(in.Jobs, now.Add(maxStepBack))

	// 5. Hold every slot, if the CronJob is suspended, invalid, stopped or frozen.
	if !in.CronJob.Deleting {
		holdForFreeze(in, freezes, &slots, &out)
	}
	missBeforeHold(in, &timetable, &slots, *hold)
	reportHold(in, &before, &slots, &out)

	// 6. Otherwise miss the slots that are no longer wanted, and start or hold the oldest that is left.
	if hold.Reason == "" && !in.CronJob.Deleting {
		due := slots.dueBy(now)
		skipAfterHold(in, &slots)
		skipAfterOutage(in, &slots, due)
		slots.keepNewest(due)
		startOldest(in, &before, &slots, due, &out)
		out.Record.Ledger.NextRun = slots.nextDue(due)
		out.wakeBy(out.Record.Ledger.NextRun, now)
	}

	// 7. List the Jobs to claim, to prune, and to give their own TTL.
	out.Claim = unclaimedJobs(in)
	pruneHistory(in, &out, now)
	restoreTTLs(in, &out, now)

	// 8. Report the misses, and see each run on its way to the history and the receivers.
	reportMisses(in, &slots, &out)
	followRuns(in, &out, now)
	followNotices(in, &out)
	listInspections(in, &out, now)

	// 9. Finish the ledger.
	keepHolds(&slots, timetable.Hold != v1alpha1.ReasonInvalidSchedule, &out.Record.Ledger)
	deferLedger(in, &slots, &out)
	sealLedger(in, &out.Record)
	return out
}

// wakeBy has the plan made again at a time, unless that has passed.
func (p *Plan) wakeBy(t, now time.Time) {
	if t.After(now) {
		p.WakeAt = Earliest(p.WakeAt, t)
	}
}
