package queue

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/internal/policy"
)

// limit is the places of one maxActiveTotal.
type limit struct {
	shared policy.SharedLimit
	// running counts the unfinished Jobs, and creating those that may exist besides.
	running, creating int
	// placed have a place in each of their limits, and no Job yet. waiting have none, for want of one here.
	placed, waiting line
	// undecided were told that it is not full, and must hear when it is.
	undecided sets.Set[Key]
	changed   bool
}

func (l *limit) free() int { return l.shared.Max - l.running - l.creating - len(l.placed) }

func (l *limit) isFull() bool { return l.running >= l.shared.Max }

func (l *limit) isUnused() bool { return l.running+l.creating+len(l.placed)+len(l.waiting) == 0 }

// yielding returns the worst of the members that would give their place to a waiter, if any.
func (l *limit) yielding(to *member) *member {
	for _, m := range slices.Backward(l.placed) {
		if m.yieldsTo(to) {
			return m
		}
	}
	return nil
}

func (l *limit) hasRoomFor(m *member) bool { return l.free() > 0 || l.yielding(m) != nil }

// next returns the first waiter for which there is room, if any.
func (l *limit) next() *member {
	candidates := l.waiting[:min(1, len(l.waiting))]
	if slices.ContainsFunc(l.placed, func(m *member) bool { return m.paced }) {
		candidates = l.waiting
	}
	for i, m := range candidates {
		if (i == 0 || m.waiter.CannotWait) && l.hasRoomFor(m) {
			return m
		}
	}
	return nil
}

// yieldsTo keeps a start that only waits for the pacer from costing another its slot.
func (m *member) yieldsTo(other *member) bool {
	if m.waiter.CannotWait != other.waiter.CannotWait && (m.waiter.CannotWait || m.paced) {
		return other.waiter.CannotWait
	}
	return compareWaiters(other, m) < 0
}

// line has waiting members, the next to start first.
type line []*member

func (l *line) insert(m *member) {
	i, _ := slices.BinarySearchFunc(*l, m, compareWaiters)
	*l = slices.Insert(*l, i, m)
}

func (l *line) remove(m *member) {
	if i, found := slices.BinarySearchFunc(*l, m, compareWaiters); found {
		*l = slices.Delete(*l, i, i+1)
	}
}

func compareWaiters(a, b *member) int {
	return cmp.Or(
		cmp.Compare(b.waiter.Priority, a.waiter.Priority), a.waiter.Since.Compare(b.waiter.Since),
		a.waiter.LastStarted.Compare(b.waiter.LastStarted), cmp.Compare(a.key.UID, b.key.UID),
	)
}
