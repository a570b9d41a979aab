package plan

import (
	"slices"
	"time"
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

func (c *comparison) want(start *Start, at time.Time) {
	w := wantedSlot{slot: start.Slot.UTC(), since: at, tooLate: start.TooLate, wasHeld: at.After(start.Due)}
	if w.slot.After(c.gaveUpOn) {
		w.cause, w.because = c.whyOnlyPunctual(start, at)
		w.excused = w.narrowly(w.tooLate)
		c.wanted = append(c.wanted, w)
	}
}

// narrowly reports whether a slot was released only just before its chance ended.
func (w *wantedSlot) narrowly(ended time.Time) bool {
	return w.wasHeld && w.cause == "" && !ended.IsZero() && ended.Sub(w.since) <= closeCall
}

func (c *comparison) findWanted(slot time.Time) int {
	return slices.IndexFunc(c.wanted, func(w wantedSlot) bool { return w.slot.Equal(slot) })
}

func (c *comparison) excuseWanted() {
	for i := range c.wanted {
		c.wanted[i].excused = c.wanted[i].excused || c.wanted[i].cause == ""
	}
}

// passOver reports the slots before a start. The built-in controller never goes back.
func (c *comparison) passOver(start builtInStart) {
	for len(c.wanted) > 0 && c.wanted[0].slot.Before(start.slot) {
		c.wanted[0].excused = c.wanted[0].excused || c.wanted[0].narrowly(start.slot)
		c.giveUp(causeSuperseded, "the built-in controller went on to "+stamp(start.slot))
	}
}

// stopWaiting reports the slots whose time is up, and returns when the next one's is.
func (c *comparison) stopWaiting() time.Time {
	for len(c.wanted) > 0 && !c.wanted[0].slot.Equal(c.claimed.slot) {
		w := &c.wanted[0]
		until, cause, because := w.since.Add(patience), causeOverdue, "an hour has passed"
		if expired := w.tooLate.Add(catchUp); !w.tooLate.IsZero() && expired.Before(until) {
			until, cause, because = expired, causeDeadlineExceeded, "startingDeadlineSeconds has passed"
		}
		if until.After(c.now) {
			return until
		}
		c.giveUp(cause, because)
	}
	return time.Time{}
}

// giveUp reports the oldest wanted slot, for the given cause unless a better one is known.
func (c *comparison) giveUp(cause Cause, because string) {
	w := c.wanted[0]
	c.wanted, c.gaveUpOn = c.wanted[1:], w.slot
	if w.cause != "" {
		cause, because = w.cause, w.because
	}
	if !w.excused {
		c.verdicts = append(c.verdicts, Verdict{
			Slot: w.slot, Difference: Difference{WouldStart, cause},
			Detail: "Punctual would have started this slot, which has no Job: " + because,
		})
	}
}
