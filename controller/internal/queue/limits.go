package queue

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/internal/policy"
)

// Limits hands out the places in every maxActiveTotal. A slot takes one in each of its limits,
// or none: a place that it kept while it waited for another would keep others from starting.
// Until its Job is created, a better waiter can take its places.
//
// The zero value is ready. It has no lock: the table that counts the Jobs guards it.
// Changes take effect at the next Settle.
type Limits struct {
	members map[Key]*member
	limits  map[policy.SharedLimit]*limit
	changed []*limit
	// moved has the waiters that gained or lost their places, or whose Standing changed otherwise.
	moved sets.Set[Key]
}

// Usage is one CronJob's limits, and the names of its unfinished Jobs.
type Usage struct {
	Limits  []policy.SharedLimit
	Running []string
}

// Waiter is what orders the slots that wait: priority, longest wait, and then who ran longest ago.
type Waiter struct {
	Priority           int32
	Since, LastStarted time.Time
	// CannotWait means that the pacer would let the slot go at once, since it will soon be lost.
	CannotWait bool
}

// Standing says whether a slot waits for a place.
type Standing struct {
	// Limit is zero if it does not.
	Limit policy.SharedLimit
	// Full is false if some of that limit's places are only promised, to Jobs that may never exist.
	Full bool
}

// member is a CronJob that has a Job or waits to start one.
type member struct {
	key   Key
	usage Usage
	// creating names a Job that may exist though Running lacks it.
	creating string
	// waiter is nil unless a slot wants to start. It has its places, unless it is in a limit's line.
	waiter   *Waiter
	waitsFor *limit
	// paced means that it has its places, and waits for the pacer.
	paced bool
}

// unseen counts the Job that is being created, unless Running has it.
func (m *member) unseen() int {
	if m.creating != "" && !slices.Contains(m.usage.Running, m.creating) {
		return 1
	}
	return 0
}

func (m *member) isPlaced() bool { return m != nil && m.waiter != nil && m.waitsFor == nil }

// Has reports whether a CronJob counts toward a limit or waits for one.
func (l *Limits) Has(key Key) bool { return l.members[key] != nil }

// Jobs counts a limit's unfinished Jobs.
func (l *Limits) Jobs(shared policy.SharedLimit) int {
	if known := l.limits[shared]; known != nil {
		return known.running + known.creating
	}
	return 0
}

// Count takes a CronJob's present usage.
func (l *Limits) Count(key Key, usage Usage) {
	l.update(key, func(m *member) { m.usage = usage })
}

// Wait puts a CronJob in line, or takes it out if the waiter is nil. It ends a Take.
func (l *Limits) Wait(key Key, usage Usage, waiter *Waiter) {
	l.update(key, func(m *member) { m.usage, m.waiter, m.creating = usage, waiter, "" })
}

// Standing says what a CronJob waits for. If that limit is not full, Settle tells when it is.
func (l *Limits) Standing(key Key) Standing {
	m := l.members[key]
	if m == nil || m.waitsFor == nil {
		return Standing{}
	}
	if !m.waitsFor.isFull() {
		m.waitsFor.undecided.Insert(key)
	}
	return Standing{Limit: m.waitsFor.shared, Full: m.waitsFor.isFull()}
}

// SetPaced notes whether a CronJob that has its places waits for the pacer.
func (l *Limits) SetPaced(key Key, paced bool) {
	if m := l.members[key]; m.isPlaced() && m.paced != paced {
		m.paced = paced
		for _, shared := range m.usage.Limits {
			l.touch(shared)
		}
	}
}

// Take gives a waiter's places to the Job that it is about to create, until the next Wait.
// It returns false if the CronJob has none.
func (l *Limits) Take(key Key, job string) bool {
	if !l.members[key].isPlaced() {
		return false
	}
	l.update(key, func(m *member) { m.waiter, m.creating = nil, job })
	return true
}

func (l *Limits) update(key Key, change func(*member)) {
	if l.members == nil {
		l.members, l.limits, l.moved = map[Key]*member{}, map[policy.SharedLimit]*limit{}, sets.New[Key]()
	}
	m := cmp.Or(l.members[key], &member{key: key})
	next := *m
	change(&next)
	sameWaiter := m.waiter == next.waiter || m.waiter != nil && next.waiter != nil && *m.waiter == *next.waiter
	keepsPlaces := sameWaiter && slices.Equal(m.usage.Limits, next.usage.Limits)
	if keepsPlaces && len(m.usage.Running) == len(next.usage.Running) && m.unseen() == next.unseen() {
		*m = next
		return
	}

	l.count(m, -1)
	if !keepsPlaces {
		l.leave(m)
	}
	m.usage, m.creating, m.waiter = next.usage, next.creating, next.waiter
	l.count(m, 1)
	if len(m.usage.Limits) == 0 || len(m.usage.Running)+m.unseen() == 0 && m.waiter == nil {
		delete(l.members, key)
		return
	}
	l.members[key] = m
	if !keepsPlaces && m.waiter != nil {
		l.queueAt(m, m.usage.Limits[0])
	}
}

func (l *Limits) count(m *member, sign int) {
	for _, shared := range m.usage.Limits {
		counted := l.touch(shared)
		counted.running += sign * len(m.usage.Running)
		counted.creating += sign * m.unseen()
	}
}

// leave takes a member out of its line, or its places from it.
func (l *Limits) leave(m *member) {
	switch {
	case m.waitsFor != nil:
		l.touch(m.waitsFor.shared).waiting.remove(m)
		m.waitsFor.undecided.Delete(m.key)
	case m.waiter != nil:
		for _, shared := range m.usage.Limits {
			l.touch(shared).placed.remove(m)
		}
	}
	m.waitsFor, m.paced = nil, false
}

func (l *Limits) queueAt(m *member, shared policy.SharedLimit) {
	m.waitsFor = l.touch(shared)
	m.waitsFor.waiting.insert(m)
}

// touch returns a limit, which the next Settle then looks at.
func (l *Limits) touch(shared policy.SharedLimit) *limit {
	if l.limits[shared] == nil {
		l.limits[shared] = &limit{shared: shared, undecided: sets.New[Key]()}
	}
	touched := l.limits[shared]
	if !touched.changed {
		touched.changed, l.changed = true, append(l.changed, touched)
	}
	return touched
}

// Settle hands out the free places. It returns the CronJobs whose Standing has changed.
func (l *Limits) Settle() []Key {
	// They may have changed in the order of a map, and the same changes must have the same result.
	slices.SortFunc(l.changed, func(a, b *limit) int {
		return cmp.Or(cmp.Compare(a.shared.By.Kind, b.shared.By.Kind), cmp.Compare(a.shared.By.Name, b.shared.By.Name), cmp.Compare(a.shared.Max, b.shared.Max))
	})
	for _, overfull := range l.changed {
		for overfull.free() < 0 && len(overfull.placed) > 0 {
			l.sendBack(overfull.placed[len(overfull.placed)-1], overfull.shared)
		}
	}
	for m := l.nextWaiter(); m != nil; m = l.nextWaiter() {
		if shared, found := l.inTheWayOf(m); found {
			l.sendBack(m, shared)
		} else {
			l.place(m)
		}
	}
	for _, settled := range l.changed {
		settled.changed = false
		if settled.isFull() {
			maps.Copy(l.moved, settled.undecided)
			clear(settled.undecided)
		}
		if settled.isUnused() {
			delete(l.limits, settled.shared)
		}
	}
	l.changed = l.changed[:0]
	if len(l.moved) == 0 {
		return nil
	}
	moved := l.moved.UnsortedList()
	clear(l.moved)
	return moved
}

// nextWaiter returns the best of those whose own line has room for them, if any.
func (l *Limits) nextWaiter() (best *member) {
	for _, changed := range l.changed {
		if m := changed.next(); m != nil && (best == nil || compareWaiters(m, best) < 0) {
			best = m
		}
	}
	return best
}

// inTheWayOf finds a limit with no room for a member, and prefers one that is full.
func (l *Limits) inTheWayOf(m *member) (_ policy.SharedLimit, found bool) {
	limits := m.usage.Limits
	i := slices.IndexFunc(limits, func(shared policy.SharedLimit) bool { return l.touch(shared).isFull() })
	if i < 0 {
		i = slices.IndexFunc(limits, func(shared policy.SharedLimit) bool { return !l.touch(shared).hasRoomFor(m) })
	}
	return limits[max(0, i)], i >= 0
}

func (l *Limits) place(m *member) {
	l.leave(m)
	l.moved.Insert(m.key)
	for _, shared := range m.usage.Limits {
		taken := l.touch(shared)
		if taken.free() == 0 {
			l.sendBack(taken.yielding(m), shared)
		}
		taken.placed.insert(m)
	}
}

func (l *Limits) sendBack(m *member, to policy.SharedLimit) {
	l.leave(m)
	l.queueAt(m, to)
	l.moved.Insert(m.key)
}
