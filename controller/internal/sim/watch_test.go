package sim

import (
	"maps"
	"slices"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// watch behaves as one informer does, each with its own lag.
type watch[Full, Trimmed any] struct {
	w       *world
	list    func() []*Full
	object  func(*invariant.Change) *Full
	name    func(*Full) string
	trim    func(*Full) *Trimmed
	changed func(old, current *Trimmed)
	deleted func(*Trimmed)

	// next indexes the server's changes.
	next int
	// silent means that it waits for a revision which a restore has taken back.
	silent bool
	store  map[string]*Trimmed
}

// feed is a watch of any kind.
type feed interface {
	deliver(count int)
	deliverOverdue()
	relist()
}

// deliver passes on up to count events.
func (wa *watch[Full, Trimmed]) deliver(count int) {
	for changes := wa.w.server.Changes(); count > 0 && wa.next < len(changes) && !wa.w.sweep && !wa.silent; wa.next++ {
		change := &changes[wa.next]
		object := wa.object(change)
		if object == nil {
			continue
		}
		count--
		name, current := wa.name(object), wa.trim(object)
		if change.Kind == invariant.Deleted {
			delete(wa.store, name)
			wa.deleted(current)
		} else {
			wa.changed(wa.store[name], current)
			wa.store[name] = current
		}
	}
}

func (wa *watch[Full, Trimmed]) deliverOverdue() {
	changes := wa.w.server.Changes()
	for wa.next < len(changes) && !wa.w.sweep && !wa.silent {
		switch change := &changes[wa.next]; {
		case wa.object(change) == nil:
			wa.next++
		case wa.w.clock.Now().Sub(change.Time) >= maxLag-maxTransit:
			wa.deliver(1)
		default:
			return
		}
	}
}

// relist skips to the present. A deleted object is reported as it was last seen,
// and one that was made again arrives as an update.
func (wa *watch[Full, Trimmed]) relist() {
	if wa.w.sweep {
		return
	}
	old := wa.store
	wa.store, wa.next = map[string]*Trimmed{}, len(wa.w.server.Changes())
	for _, object := range wa.list() {
		name := wa.name(object)
		wa.store[name] = wa.trim(object)
		wa.changed(old[name], wa.store[name])
		delete(old, name)
	}
	for _, name := range slices.Sorted(maps.Keys(old)) {
		wa.deleted(old[name])
	}
}

func (w *world) deliverSome() {
	switch r := w.anyReplica(); {
	case r == nil, r.laggard:
	case w.fleet && w.chance(0.25):
		pick(w, r.cluster).deliver(1)
	case w.chance(0.1):
		r.policies.deliver(1)
		r.deliverTakeOver(0)
	case w.chance(0.5):
		r.cronJobs.deliver(1 + w.IntN(6))
	default:
		r.jobs.deliver(1 + w.IntN(6))
	}
}
