package shadow

import (
	"slices"
	"time"

	"github.com/punctual-cron/punctual/internal/plan"
)

// wantedSlot is one that Punctual would have started.
type wantedSlot struct {
	slot, since, tooLate time.Time
	// wasHeld means that it could not start when it was due.
	wasHeld bool
	// excused means that the built-in controller may have had good cause to leave it.
	excused bool
	// cause and because are set if the built-in controller is not expected to start it.
	cause   Cause
	because string
}

// narrowly reports whether a slot was released only just before its chance ended.
func (w *wantedSlot) narrowly(ended time.Time) bool {
	return w.wasHeld && w.cause == "" && !ended.IsZero() && ended.Sub(w.since) <= closeCall
}

// wantedSlots are those that a plan started and the built-in controller has not.
type wantedSlots struct {
	// slots are oldest first.
	slots []wantedSlot
	// gaveUpOn is the latest that is no longer waited for.
	gaveUpOn time.Time
}

func (s *wantedSlots) add(m *moment, start *plan.Start, at time.Time) {
	w := wantedSlot{slot: start.Slot.UTC(), since: at, tooLate: start.TooLate, wasHeld: at.After(start.Due)}
	if w.slot.After(s.gaveUpOn) {
		w.cause, w.because = whyOnlyPunctual(m, start, at)
		w.excused = w.narrowly(w.tooLate)
		s.slots = append(s.slots, w)
	}
}

func (s *wantedSlots) index(slot time.Time) int {
	return slices.IndexFunc(s.slots, func(w wantedSlot) bool { return w.slot.Equal(slot) })
}

// excuse keeps the slots with no known cause from being reported.
func (s *wantedSlots) excuse() {
	for i := range s.slots {
		s.slots[i].excused = s.slots[i].excused || s.slots[i].cause == ""
	}
}

// skipBefore gives up on the slots before one that started. The built-in controller never goes back.
func (s *wantedSlots) skipBefore(started time.Time) (verdicts []Verdict) {
	for len(s.slots) > 0 && s.slots[0].slot.Before(started) {
		s.slots[0].excused = s.slots[0].excused || s.slots[0].narrowly(started)
		verdicts = append(verdicts, s.giveUp(causeSuperseded, "the built-in controller went on to "+plan.Stamp(started))...)
	}
	return verdicts
}

// expire gives up on the slots whose time is up, and returns when the next one's is.
// It waits for a slot that status shows as started.
func (s *wantedSlots) expire(inStatus, now time.Time) (verdicts []Verdict, next time.Time) {
	for len(s.slots) > 0 && !s.slots[0].slot.Equal(inStatus) {
		w := &s.slots[0]
		until, cause, because := w.since.Add(patience), causeOverdue, "an hour has passed"
		if expired := w.tooLate.Add(catchUp); !w.tooLate.IsZero() && expired.Before(until) {
			until, cause, because = expired, causeDeadlineExceeded, "startingDeadlineSeconds has passed"
		}
		if until.After(now) {
			return verdicts, until
		}
		verdicts = append(verdicts, s.giveUp(cause, because)...)
	}
	return verdicts, time.Time{}
}

// giveUp drops the oldest slot. Unless that is excused, it returns a verdict with
// the given cause, or with a better one that is known.
func (s *wantedSlots) giveUp(cause Cause, because string) []Verdict {
	w := s.slots[0]
	s.slots, s.gaveUpOn = s.slots[1:], w.slot
	if w.excused {
		return nil
	}
	if w.cause != "" {
		cause, because = w.cause, w.because
	}
	return []Verdict{{
		Slot: w.slot, Difference: Difference{WouldStart, cause},
		Detail: "Punctual would have started this slot, which has no Job: " + because,
	}}
}
