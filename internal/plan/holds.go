package plan

import (
	"fmt"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// SkipAfter is how far past due a slot must be for missedRuns: Skip to drop it.
const SkipAfter = time.Minute

// holdReason says what holds every slot, if anything does. Such slots are counted
// when the hold ends, so that a held CronJob costs nothing until then.
func holdReason(in *Input, timetable *Timetable, ledger *v1alpha1.Ledger) v1alpha1.Reason {
	maxFailures := int64(in.Settings().StopAfterFailures)
	switch {
	case timetable.Hold == v1alpha1.ReasonInvalidSchedule:
		return timetable.Hold
	case in.CronJob.Deleting:
		return ""
	case in.CronJob.Suspend:
		return v1alpha1.ReasonSuspended
	case timetable.Hold != "":
		return timetable.Hold
	case maxFailures > 0 && ledger.FailuresInARow-ledger.Excused >= maxFailures:
		return v1alpha1.ReasonTooManyFailures
	default:
		return ""
	}
}

// reportHold warns of the holds that the timetable has not warned of.
func reportHold(in *Input, before *previous, slots *account, out *Plan) {
	switch out.Record.Ledger.Hold.Reason {
	case v1alpha1.ReasonPolicyRequired:
		// Charts make CronJobs before policies, so waiting is normal until it costs a slot.
		first, ok := slots.oldestOwed()
		out.wakeBy(first, slots.now)
		if ok && !first.After(slots.now) {
			out.warnOnce(before, Warning(EventPolicyRequired, "No Job will start "+untilPolicy(in.CronJob)))
		}
	case v1alpha1.ReasonTooManyFailures:
		out.warnOnce(before, Warning(EventTooManyFailures, "No Job will start, because "+tooManyFailures(in)))
	}
}

func untilPolicy(c *CronJob) string {
	return fmt.Sprintf("until %s selects this CronJob, because it has the label %s=%s", c.DescribeRequiredPolicy(), v1alpha1.PolicyLabel, c.RequiredPolicy)
}

func tooManyFailures(in *Input) string {
	return fmt.Sprintf("%d Jobs failed in a row; change the Job template, or start a manual Job that succeeds", in.Settings().StopAfterFailures)
}

// DescribeStop says why nothing will start until someone acts, given a plan's ledger.
// It is empty for any other hold, such as one that somebody chose.
func DescribeStop(in *Input, ledger *v1alpha1.Ledger, now time.Time) string {
	if in.CronJob.Suspend || in.CronJob.Deleting {
		return ""
	}
	switch ledger.Hold.Reason {
	case v1alpha1.ReasonTooManyFailures:
		return tooManyFailures(in)
	case v1alpha1.ReasonPolicyRequired:
		return "it waits " + untilPolicy(in.CronJob)
	case v1alpha1.ReasonInvalidPolicy:
		return ReadTimetable(in, ledger, now).Problem
	case v1alpha1.ReasonInvalidSchedule:
		return ReadTimetable(in, ledger, now).scheduleProblem
	default:
		return ""
	}
}

// missBeforeHold settles the slots that were lost before a hold began, so that nobody has to wait for its end to be told.
func missBeforeHold(in *Input, timetable *Timetable, slots *account, hold v1alpha1.Hold) {
	if hold.From.IsZero() {
		return
	}
	earlier := slots.dueBefore(hold.From)
	skipAfterOutage(in, slots, earlier)
	// The policy that is missing or invalid may be one that keeps them.
	if timetable.Hold == "" {
		slots.keepNewest(earlier)
	}
}

// skipAfterHold is onResume: Skip.
func skipAfterHold(in *Input, slots *account) {
	if in.Settings().OnResume != v1alpha1.OnResumeSkip {
		return
	}
	for _, hold := range slots.held.holds {
		if hold.Until.IsZero() {
			continue
		}
		// Only a freeze's beginning is exact. Any other hold may have begun before the last owed slot.
		owed := slots.owedThrough(slots.dueBefore(hold.Until))
		if owed.count > 0 && (hold.Reason != v1alpha1.ReasonFrozen || !slots.timeline.due(owed.last).Before(hold.From)) {
			slots.missThrough(owed.last, v1alpha1.ReasonSuperseded)
		}
	}
}

// skipAfterOutage is missedRuns: Skip. It goes by when the controller took charge, so that waiting
// in the controller's own queue never causes a skip. A restart must not cost a slot that
// an earlier controller saw in time either: one that was held, or that was owed when a hold began.
func skipAfterOutage(in *Input, slots *account, due time.Time) {
	if in.Settings().MissedRuns != v1alpha1.MissedRunsSkip || !slots.held.isUnseen || in.TookCharge.After(slots.now) {
		return
	}
	if overdue := slots.dueBy(in.TookCharge.Add(-SkipAfter - time.Second)); overdue.Before(due) {
		due = overdue
	}
	last, ok := slots.timeline.previous(slots.settledThrough(), due)
	if !ok || slots.timeline.due(last).Before(slots.held.seenBefore) {
		return
	}
	// The hold may have ended early in the outage, and the slot's turn to resume with it.
	hold := slots.holdOf(last)
	if turn := hold.Until.Add(slots.held.resumeOver); hold.Reason != "" && (hold.Until.IsZero() || in.TookCharge.Sub(turn) <= SkipAfter) {
		due = last.Add(-time.Second)
	}
	if !slots.held.seenBefore.IsZero() {
		slots.missThrough(Earliest(due, slots.dueBefore(slots.held.seenBefore)), v1alpha1.ReasonSuperseded)
	}
	slots.missThrough(due, v1alpha1.ReasonSkipped)
}
