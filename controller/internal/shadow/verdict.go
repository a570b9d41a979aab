package shadow

import (
	"time"

	"github.com/punctual-cron/punctual/internal/plan"
)

// Verdict is the finding on one slot.
type Verdict struct {
	Slot time.Time
	// Job is the built-in controller's, if one was seen.
	Job string
	// Difference is zero if both controllers start the slot.
	Difference Difference
	// Detail explains a difference in a sentence.
	Detail string
	// Lateness is how much later than Punctual the built-in controller started a slot that they agree on.
	// It is only a guess if no Job was seen.
	Lateness time.Duration
}

func (v *Verdict) differs() bool { return v.Difference != Difference{} }

// Difference is how and why the controllers differ.
type Difference struct {
	Kind  Kind
	Cause Cause
}

// Kind is what Punctual would have done, unlike the built-in controller.
type Kind string

// The kinds.
const (
	WouldStart    Kind = "WouldStart"
	WouldNotStart Kind = "WouldNotStart"
	WouldWait     Kind = "WouldWait"
)

// Cause is the reason for a difference.
type Cause string

const (
	causeAlreadyStarted   Cause = "AlreadyStarted"
	causeBlocked          Cause = "Blocked"
	causeClockChange      Cause = "ClockChange"
	causeDeadlineExceeded Cause = "DeadlineExceeded"
	causeInterval         Cause = "Interval"
	causeInvalidSchedule  Cause = "InvalidSchedule"
	causeOverdue          Cause = "Overdue"
	causePolicy           Cause = "Policy"
	causeScheduleChanged  Cause = "ScheduleChanged"
	causeStoredTimeAhead  Cause = "StoredTimeAhead"
	causeSuperseded       Cause = "Superseded"
	causeTimeZone         Cause = "TimeZone"
	causeUnexplained      Cause = "Unexplained"
)

// Differences lists every difference that can be reported.
var Differences = []Difference{
	{WouldNotStart, causeAlreadyStarted}, {WouldNotStart, causeClockChange}, {WouldNotStart, causeDeadlineExceeded},
	{WouldNotStart, causeInterval}, {WouldNotStart, causeInvalidSchedule}, {WouldNotStart, causePolicy},
	{WouldNotStart, causeScheduleChanged}, {WouldNotStart, causeTimeZone}, {WouldNotStart, causeUnexplained},
	{WouldStart, causeClockChange}, {WouldStart, causeDeadlineExceeded}, {WouldStart, causeInterval}, {WouldStart, causeOverdue},
	{WouldStart, causePolicy}, {WouldStart, causeStoredTimeAhead}, {WouldStart, causeSuperseded},
	{WouldWait, causeBlocked}, {WouldWait, causePolicy},
}

// mayBeStale reports whether a cause is what an edit that has not been seen would look like.
func (c Cause) mayBeStale() bool {
	switch c {
	case causeClockChange, causeInterval, causeInvalidSchedule, causeTimeZone, causeUnexplained:
		return true
	default:
		return false
	}
}

// agrees takes the time from which the slot was free to start.
func (s builtInStart) agrees(since time.Time) Verdict {
	return Verdict{Slot: s.slot, Job: s.job.Name, Lateness: max(0, s.at.Sub(since))}
}

func (s builtInStart) differs(kind Kind, cause Cause, because string) Verdict {
	would := "would not have"
	if kind == WouldWait {
		would = "would have waited"
	}
	return Verdict{
		Slot: s.slot, Job: s.job.Name, Difference: Difference{kind, cause},
		Detail: plan.Printable("The built-in controller started this slot, and Punctual " + would + ": " + because),
	}
}
