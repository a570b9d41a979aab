package invariant

import (
	"math"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// never is the index of a change that did not happen.
const never = math.MaxInt

// span runs from one change to another, by their indexes. Both are included.
type span struct{ from, to int }

func (s span) overlaps(other span) bool { return s.from <= other.to && other.from <= s.to }

func (s span) contains(at int) bool { return s.from <= at && at <= s.to }

// spans are in order, and only the last may be open.
type spans []span

func (s spans) overlap(other span) bool { return slices.ContainsFunc(s, other.overlaps) }

func (s spans) contain(at int) bool { return s.overlap(span{at, at}) }

func (s *spans) open(at int) {
	if n := len(*s); n == 0 || (*s)[n-1].to != never {
		*s = append(*s, span{at, never})
	}
}

func (s *spans) close(at int) {
	if n := len(*s); n > 0 && (*s)[n-1].to == never {
		(*s)[n-1].to = at
	}
}

// timeline relates changes, the wall clock and real time, which differ once the clock steps.
type timeline struct {
	changes []Change
	// elapsed is each change's time with the clock's steps taken out.
	elapsed []time.Time
	// highWater is the latest that the wall clock had shown by each change.
	highWater []time.Time
	steps     []int
}

func newTimeline(changes []Change) *timeline {
	t := &timeline{changes: changes, elapsed: make([]time.Time, len(changes)), highWater: make([]time.Time, len(changes))}
	var stepped time.Duration
	var elapsed, highWater time.Time
	for i := range changes {
		change := &changes[i]
		if change.Kind == ClockStepped {
			stepped += change.Step
			t.steps = append(t.steps, i)
		}
		elapsed = latest(elapsed, change.Time.Add(-stepped))
		highWater = latest(highWater, change.Time, change.Time.Add(-change.Step))
		t.elapsed[i], t.highWater[i] = elapsed, highWater
	}
	return t
}

func (t *timeline) last() int { return len(t.changes) - 1 }

// shownBy is the latest that the wall clock had shown by a change, or by the end.
func (t *timeline) shownBy(at int) time.Time { return t.highWater[min(at, t.last())] }

// reached returns the elapsed time at which the wall clock first showed a time.
func (t *timeline) reached(wall time.Time) time.Time {
	i := min(t.last(), sort.Search(len(t.highWater), func(i int) bool { return !t.highWater[i].Before(wall) }))
	change := &t.changes[i]
	beforeStep := change.Time.Add(-change.Step)
	if beforeStep.Before(wall) && !change.Time.Before(wall) {
		return t.elapsed[i]
	}
	return t.elapsed[i].Add(wall.Sub(beforeStep))
}

// firstFrom returns the first change at or after an elapsed time.
func (t *timeline) firstFrom(elapsed time.Time) int {
	return sort.Search(len(t.elapsed), func(i int) bool { return !t.elapsed[i].Before(elapsed) })
}

// between returns the changes from one elapsed time to another.
func (t *timeline) between(from, to time.Time) span {
	return span{t.firstFrom(from), t.firstFrom(to.Add(time.Nanosecond)) - 1}
}

// leadingUpTo returns a change and those of a stretch of time before it.
func (t *timeline) leadingUpTo(at int, d time.Duration) span {
	return span{t.firstFrom(t.elapsed[at].Add(-d)), at}
}

// within returns the last change of a stretch of time after a change.
func (t *timeline) within(at int, d time.Duration) int {
	return t.between(t.elapsed[at], t.elapsed[at].Add(d)).to
}

// lowWater is the earliest that the wall clock showed in a span.
func (t *timeline) lowWater(s span) time.Time {
	low := t.changes[min(s.from, t.last())].Time
	for _, at := range t.steps {
		if s.contains(at) && t.changes[at].Time.Before(low) {
			low = t.changes[at].Time
		}
	}
	return low
}

func timeOf(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.UTC().Truncate(time.Second)
}

func latest(first time.Time, rest ...time.Time) time.Time {
	for _, t := range rest {
		if t.After(first) {
			first = t
		}
	}
	return first
}

func earliest(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
