package observer

import (
	"slices"
	"time"

	"github.com/punctual-cron/punctual/controller/internal/queue"
)

// turnPatience is when a journal asks again, in case the one that was woken before it no longer needed its turn.
const turnPatience = 5 * time.Second

// turns bounds the workers that read logs and events, which can be slow. A journal
// that finds no turn free holds no worker while it waits, so no start waits for it.
type turns struct {
	free    int
	waiting []*journal
}

func (t *turns) take(j *journal, now time.Time) bool {
	t.waiting = slices.DeleteFunc(t.waiting, func(other *journal) bool { return other == j && t.free > 0 })
	if t.free > 0 {
		t.free--
		return true
	}
	if !slices.Contains(t.waiting, j) {
		t.waiting = append(t.waiting, j)
	}
	j.turnAt = now.Add(turnPatience)
	return false
}

func (o *Observer) endTurn() {
	var next queue.Key
	o.locked(func() {
		t := &o.turns
		if t.free++; len(t.waiting) > 0 {
			next, t.waiting[0].turnAt = t.waiting[0].key, time.Time{}
			t.waiting = slices.Delete(t.waiting, 0, 1)
		}
	})
	if next.History != "" {
		o.config.Enqueue(next)
	}
}
