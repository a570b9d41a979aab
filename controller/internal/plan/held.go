package plan

import (
	"slices"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// heldKept caps Ledger.Held. A slot whose hold is forgotten is missed as if none had held it.
const heldKept = 4

// recallHolds dates the hold that stands now, and lists all that have kept slots from starting:
// those in the ledger, the present one, and each freeze. No controller may have been running
// when one began or ended, so a slot's reason goes by their dates.
func recallHolds(in *Input, before *previous, freezes []*Freeze, out *Plan, now time.Time) []v1alpha1.Hold {
	ledger := &out.Record.Ledger
	present, last := &ledger.Hold, before.hold
	ledger.Held = before.held

	switch {
	case last.Reason == "":
	case !last.Slot.IsZero():
		// Only the oldest owed slot is ever held by itself.
		ledger.Held = append(slices.DeleteFunc(slices.Clone(ledger.Held), func(hold v1alpha1.Hold) bool { return !hold.Slot.IsZero() }), last)
	case last.Reason == present.Reason && before.holdOverBy.IsZero():
		present.From = last.From
		return slices.Concat(ledger.Held, []v1alpha1.Hold{*present}, holdsOf(freezes, now))
	default:
		last.Until = Earliest(last.Until, before.holdOverBy, endOf(in, last, &out.Record, freezes), now)
		ledger.Held = append(slices.Clip(ledger.Held), last)
	}
	if present.Reason == "" {
		return slices.Concat(ledger.Held, holdsOf(freezes, now))
	}
	// Otherwise it may have stood since long before Punctual had the CronJob.
	if before.knowsWhatHeld() {
		present.From = Latest(before.holdOverBy, orNow(beginningOf(in, present.Reason, before, ledger), now))
	}
	return slices.Concat(ledger.Held, []v1alpha1.Hold{*present}, holdsOf(freezes, now))
}

// beginningOf returns a time by which a hold had begun, or zero if it leaves no date.
func beginningOf(in *Input, reason v1alpha1.Reason, before *previous, ledger *v1alpha1.Ledger) time.Time {
	switch reason {
	case v1alpha1.ReasonSuspended:
		return in.CronJob.SuspendWritten
	case v1alpha1.ReasonInvalidSchedule:
		return Latest(in.CronJob.ScheduleWritten, in.CronJob.TimeZoneWritten)
	case v1alpha1.ReasonTooManyFailures:
		if ledger.LastFailure == before.record.Ledger.LastFailure {
			return time.Time{} // a policy brought it about
		}
		return ledger.LastFailure.Time
	default:
		return time.Time{}
	}
}

// endOf returns a time by which a hold had ended, or zero if there is no such date.
func endOf(in *Input, hold v1alpha1.Hold, record *Record, freezes []*Freeze) (end time.Time) {
	switch hold.Reason {
	case v1alpha1.ReasonSuspended:
		if !in.CronJob.Suspend {
			end = in.CronJob.SuspendWritten
		}
	case v1alpha1.ReasonInvalidSchedule:
		end = Latest(in.CronJob.ScheduleWritten, in.CronJob.TimeZoneWritten)
	case v1alpha1.ReasonTooManyFailures:
		end = record.Status.LastSuccess
	case v1alpha1.ReasonFrozen:
		if i := slices.IndexFunc(freezes, func(f *Freeze) bool { return f.hold().By == hold.By }); i >= 0 {
			end = freezes[i].Until
		}
	}
	if end.Before(hold.From) {
		return time.Time{} // it is the date of something else
	}
	return end
}

// keepHolds leaves in the ledger only the earlier holds that a later plan may need.
func keepHolds(slots *account, hasSchedule bool, ledger *v1alpha1.Ledger) {
	var kept []v1alpha1.Hold
	for _, hold := range ledger.Held {
		isNeeded := hold.Slot.After(slots.settledThrough()) && !hold.Slot.Equal(ledger.Hold.Slot)
		if hold.Slot.IsZero() {
			goesOn := hold.Reason == ledger.Hold.Reason && hold.By == ledger.Hold.By && hold.From.Equal(ledger.Hold.From)
			isNeeded = !goesOn && (!hasSchedule || slots.owedThrough(slots.dueBefore(hold.Until)).count > 0)
		}
		if isNeeded {
			hold.Note = ""
			kept = append(kept, hold)
		}
	}
	ledger.Held = kept[max(0, len(kept)-heldKept):]
}
