package invariant

import (
	"slices"
	"sort"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// missesKept is how many misses a ledger has room for.
const missesKept = 5

// ledgers is all that Punctual wrote to one CronJob's ledger.
type ledgers struct {
	writes []*ledgerWrite
	misses []miss
	// blanks are the stretches in which a leader had no true ledger to go by.
	blanks []blank
}

type ledgerWrite struct {
	at     int
	ledger v1alpha1.Ledger
	// overflowed means that no miss was left of those that were stored before.
	overflowed bool
}

// miss is a recorded miss as one write stored it, if that write added to it.
type miss struct {
	at     int
	record v1alpha1.Miss
	// before is what was already stored of the same miss, if anything.
	before v1alpha1.Miss
}

// blank lasts until the next ledger is stored.
type blank struct {
	during span
	excuse Excuse
}

func newLedgers(s *subject) *ledgers {
	l, cj := &ledgers{}, s.cronJob
	var previousText, ourText string
	// untrue is when the annotation was not what Punctual last wrote.
	untrue, givenBack := spans{{cj.exists.from, never}}, spans{}
	// restored is when someone put back a lost ledger, which knows more than the rebuilt one.
	var restored spans
	for _, state := range cj.states {
		text := state.object.Annotations[v1alpha1.LedgerAnnotation]
		statusOnly := text == previousText && text != ourText
		previousText = text
		switch {
		case cj.specAt(state.at).givenBack:
			givenBack.open(state.at)
		case !state.ours || statusOnly:
			if text != ourText {
				untrue.open(state.at)
			}
			if text != ourText && l.isBehind(text) {
				restored = append(restored, span{state.at, state.at})
			}
		default:
			if ledger, err := v1alpha1.ParseLedger(text); err == nil {
				ourText = text
				untrue.close(state.at)
				givenBack.close(state.at)
				l.add(state.at, ledger)
			}
		}
	}

	for _, during := range givenBack {
		l.blanks = append(l.blanks, blank{during, ExcuseBuiltIn})
	}
	for _, during := range untrue {
		// A controller that keeps running has its own copy.
		isLost := s.faults.resumes.overlap(during) && (during.from != cj.exists.from || changedUnseen(s, during))
		if isLost || len(l.blanks) > 0 && restored.overlap(during) {
			l.blanks = append(l.blanks, blank{during, ExcuseLedgerLost})
		}
	}
	for _, lost := range s.faults.restores {
		during := span{lost.from, never}
		if i := slices.IndexFunc(l.writes, func(write *ledgerWrite) bool { return write.at > lost.to }); i >= 0 {
			during.to = l.writes[i].at
		}
		l.blanks = append(l.blanks, blank{during, ExcuseRestored})
	}
	return l
}

// changedUnseen reports whether a CronJob was changed before its first ledger, and
// before a controller with no fault had had the time to store one.
func changedUnseen(s *subject, noLedger span) bool {
	if len(s.settings.views(noLedger)) == 1 {
		return false
	}
	for _, healthy := range s.faults.healthy() {
		from := max(healthy.from, noLedger.from)
		if from > min(healthy.to, noLedger.to) {
			continue
		}
		storedBy := s.timeline.firstFrom(s.timeline.elapsed[from].Add(s.history.Reaction + time.Nanosecond))
		if storedBy <= healthy.to && len(s.settings.views(span{noLedger.from, storedBy - 1})) == 1 {
			return false
		}
	}
	return true
}

// isBehind reports whether an annotation has dealt with a later slot than the last write had.
func (l *ledgers) isBehind(text string) bool {
	other, err := v1alpha1.ParseLedger(text)
	last := l.before(never)
	return err == nil && last != nil && other.UID == last.ledger.UID && other.LatestSlot.After(last.ledger.LatestSlot)
}

func (l *ledgers) add(at int, ledger v1alpha1.Ledger) {
	write := &ledgerWrite{at: at, ledger: ledger, overflowed: len(ledger.Misses) == missesKept}
	for _, record := range ledger.Misses {
		before := l.stored(record)
		if before.Count > 0 {
			write.overflowed = false
		}
		if record.Count > before.Count || record.Last.After(before.Last) {
			l.misses = append(l.misses, miss{at: at, record: record, before: before})
		}
	}
	l.writes = append(l.writes, write)
}

// stored returns what is already known of a miss, which may since have grown.
func (l *ledgers) stored(record v1alpha1.Miss) v1alpha1.Miss {
	for _, m := range slices.Backward(l.misses) {
		if m.record.First.Equal(record.First) && m.record.Reason == record.Reason {
			return m.record
		}
	}
	return v1alpha1.Miss{}
}

func (l *ledgers) blankAt(at int) bool {
	return slices.ContainsFunc(l.blanks, func(b blank) bool { return b.during.contains(at) })
}

// before returns the last write before a change, or nil.
func (l *ledgers) before(at int) *ledgerWrite {
	if i := sort.Search(len(l.writes), func(i int) bool { return l.writes[i].at >= at }); i > 0 {
		return l.writes[i-1]
	}
	return nil
}

// passing returns the first write by which a slot was no longer owed, or nil.
func (l *ledgers) passing(slot time.Time) *ledgerWrite {
	for _, write := range l.writes {
		if !slot.After(write.ledger.LatestSlot) || !slot.After(write.ledger.Since) && !slices.Contains(write.ledger.Carried, slot) {
			return write
		}
	}
	return nil
}

func (l *ledgers) writtenIn(during span) bool {
	write := l.before(min(during.to, never-1) + 1)
	return write != nil && write.at >= during.from
}
