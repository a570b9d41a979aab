package sim

import (
	"errors"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

const (
	// maxOverlap is how long two replicas both lead.
	maxOverlap = 3 * time.Second
	// maxStepped keeps the clock's steps within what the controller waits out.
	maxStepped = 40 * time.Minute
)

var (
	writes = []model.Write{model.JobCreates, model.JobDeletes, model.JobClaims, model.StatusPatches, model.EventWrites, model.HistoryWrites}
	// refusals are those of a quota, an admission policy and a webhook that cannot be reached.
	refusals = []error{
		apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("exceeded quota")),
		apierrors.NewInvalid(schema.GroupKind{}, "", nil),
		apierrors.NewInternalError(errors.New("failed calling webhook")),
	}
)

func (w *world) inject(fault string) {
	w.injected[fault]++
	w.note("%s", fault)
}

func (w *world) injectFault() {
	r := w.anyReplica()
	if r == nil {
		return
	}
	switch w.IntN(10) {
	case 0:
		w.inject("crash when idle")
		w.crash(r)
	case 1:
		w.inject("relist of CronJobs")
		r.cronJobs.relist()
	case 2:
		w.inject("relist of Jobs")
		r.jobs.relist()
		w.server.Mark(invariant.Change{Kind: invariant.EventsLost})
	case 3:
		w.stepClock()
	case 4:
		w.inject("stall")
		w.advance(w.upTo(20 * time.Minute))
	case 5, 6:
		w.refuseWrites()
	case 7:
		w.beginOutage()
	default:
		w.beginOverlap()
	}
}

// refuseWrites refuses some kinds of write for minutes, as admission may.
func (w *world) refuseWrites() {
	for _, kind := range writes {
		if (kind != model.HistoryWrites || w.followsRuns) && w.chance(0.35) {
			w.inject("refusal of " + string(kind))
			w.server.Refuse(kind, pick(w, refusals))
			w.refusalsEnd = w.elapsed + w.upTo(8*time.Minute)
		}
	}
}

func (w *world) allowWrites() {
	w.note("all writes are allowed")
	w.refusalsEnd = 0
	for _, kind := range writes {
		w.server.Refuse(kind, nil)
	}
}

// beginOutage leaves users and Jobs to themselves for a while.
func (w *world) beginOutage() {
	w.inject("outage")
	w.crashAll()
	w.outageEnds = w.elapsed + w.upTo(6*time.Minute)
}

func (w *world) crashAll() {
	for _, r := range w.replicas {
		w.crash(r)
	}
}

func (w *world) stepClock() {
	w.endOverlap()
	step := w.upTo(pick(w, []time.Duration{5 * time.Second, 2 * time.Minute, maxStepped}))
	fault := "clock step forward"
	if w.chance(0.5) {
		step, fault = -step, "clock step back"
	}
	if (w.stepped + step).Abs() > maxStepped {
		return
	}
	// Lag is measured by the wall clock here, so none may span a step.
	for _, r := range w.replicas {
		r.catchUp()
		r.sweptAt = w.elapsed - sweepEvery
	}
	w.stepped += step
	w.clock.SetTime(w.clock.Now().Add(step))
	w.inject(fault)
	w.server.Mark(invariant.Change{Kind: invariant.ClockStepped, Step: step})
	if leader := w.leader(); leader != nil && !w.sweep {
		leader.queueAll()
	}
}

func (w *world) crash(r *replica) {
	if r.leading {
		w.endOverlapWith(r)
		w.server.Mark(invariant.Change{Kind: invariant.Interrupted})
	}
	w.note("%s dies", r.name)
	r.dead = true
	w.replicas = slices.DeleteFunc(slices.Clone(w.replicas), func(other *replica) bool { return other == r })
	w.markResumed()
}

// recover starts a replica or elects one, so that a new leader has sometimes
// been a standby for long and sometimes not at all.
func (w *world) recover() {
	if w.refusalsEnd > 0 && w.elapsed >= w.refusalsEnd {
		w.allowWrites()
	}
	if w.elapsed < w.outageEnds {
		return
	}
	if len(w.replicas) < 2 && (len(w.replicas) == 0 || w.chance(0.2)) {
		w.startReplica()
	}
	if w.leader() == nil && w.anyReplica().takeCharge() {
		w.markResumed()
	}
}

func (w *world) markResumed() {
	if leader := w.leader(); leader != nil && !slices.ContainsFunc(w.replicas, func(r *replica) bool { return len(r.unanswered) > 0 || r.unswept }) {
		w.server.Mark(invariant.Change{Kind: invariant.Resumed})
	}
}

// beginOverlap has the standby take charge while the leader carries on.
func (w *world) beginOverlap() {
	i := slices.IndexFunc(w.replicas, func(r *replica) bool { return !r.leading })
	if i < 0 || w.leader() == nil {
		return
	}
	// Just before a slot is when two leaders can do most harm.
	w.advance(min(max(0, w.untilNextTimer()-time.Second), time.Minute))
	w.overlapEnds = w.elapsed + maxOverlap
	w.server.Mark(invariant.Change{Kind: invariant.OverlapBegan})
	if standby := w.replicas[i]; !standby.takeCharge() || len(w.replicas) < 2 {
		w.overlapEnds = 0
		w.server.Mark(invariant.Change{Kind: invariant.OverlapEnded})
		w.markResumed()
		return
	}
	w.inject("two leaders")
	w.server.Mark(invariant.Change{Kind: invariant.Interrupted})
	w.markResumed()
}

func (w *world) endOverlap() {
	if w.overlapEnds > 0 {
		w.crash(w.anyReplica())
	}
}

// endOverlapWith lets the survivor see what the other leader did in that moment.
func (w *world) endOverlapWith(dying *replica) {
	if w.overlapEnds == 0 {
		return
	}
	w.overlapEnds = 0
	w.server.Mark(invariant.Change{Kind: invariant.OverlapEnded})
	for _, r := range w.replicas {
		if r != dying {
			r.catchUp()
			r.sweptAt, r.unswept = w.elapsed-sweepEvery, w.sweep
		}
	}
}

func (w *world) anyReplica() *replica { return pick(w, w.replicas) }

func (w *world) leader() *replica {
	if i := slices.IndexFunc(w.replicas, func(r *replica) bool { return r.leading }); i >= 0 {
		return w.replicas[i]
	}
	return nil
}
