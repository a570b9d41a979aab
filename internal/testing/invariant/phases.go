package invariant

import (
	"cmp"
	"time"
)

// maxStepBack is how far ahead a stored time may be and still count.
const maxStepBack = 3 * time.Hour

// phase is a stretch in which it is known from when an @every schedule counts.
type phase struct {
	during   span
	anchor   time.Time
	interval time.Duration
}

func (p *phase) inStep(t time.Time) bool { return t.Sub(p.anchor)%p.interval == 0 }

type phases []*phase

// covering returns the phase that lasts through a span, or nil.
func (all phases) covering(during span) *phase {
	for _, p := range all {
		if p.during.from <= during.from && during.to <= p.during.to {
			return p
		}
	}
	return nil
}

// checkPhases follows an interval's anchor. That is the creation time, or a
// lastScheduleTime that someone else wrote. After an edit, which a controller can
// date only roughly, it is what the next ledger says. No other ledger may move it.
func checkPhases(s *subject) (all phases) {
	var current *phase
	var before state
	for i, state := range s.cronJob.states {
		spec := s.cronJob.specAt(state.at)
		movedByOthers := !state.ours && (i == 0 || !state.origin().Equal(before.origin()))
		before = state
		if current != nil && (movedByOthers || s.settings.scheduleEdited(span{state.at, state.at}) || s.ledgers.blankAt(state.at)) {
			current.during.to, current = state.at, nil
		}
		schedule := s.settings.schedules.get(spec.schedule, &noPolicy.Calendar)
		if schedule == nil || schedule.Interval == 0 || spec.givenBack {
			continue
		}

		anchor, write := state.origin(), s.ledgers.before(state.at+1)
		if anchor.After(s.timeline.shownBy(state.at).Add(maxStepBack)) {
			continue
		}
		if write != nil {
			anchor = latest(anchor, write.ledger.LatestSlot, write.ledger.Since)
		}
		switch stored := write != nil && write.at == state.at; {
		case current == nil && (stored || movedByOthers && state.object.Generation == 1):
		case current != nil && stored && !current.inStep(anchor):
			excuse := twoControllers(s, state.at)
			if began := current.during.from; len(all) > 1 && all[len(all)-2].inStep(anchor) {
				// One leader had to guess, and the next one still knew the ledger that was lost.
				excuse = cmp.Or(excuse, blankDuring(s, span{began - 1, began}))
			}
			s.breach(RuleInterval, state.at, excuse, "it counted from %s, and now from %s", stamp(current.anchor), stamp(anchor))
			current.during.to = state.at
		default:
			continue
		}
		current = &phase{during: span{state.at, s.cronJob.exists.to}, anchor: anchor, interval: schedule.Interval}
		all = append(all, current)
	}
	return all
}
