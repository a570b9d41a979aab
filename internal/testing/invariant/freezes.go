package invariant

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// freeze is the dates of a CronJobFreeze. Either end may be zero.
type freeze struct {
	name        string
	from, until time.Time
	created     time.Time
	resumeOver  time.Duration
}

// touches reports whether it holds at some time from one to another.
func (f freeze) touches(from, to time.Time) bool {
	return !to.Before(f.from) && (f.until.IsZero() || from.Before(f.until) && f.from.Before(f.until))
}

// freezes are those that select one CronJob at one time.
type freezes []freeze

func (all freezes) holdAt(t time.Time) bool {
	return slices.ContainsFunc(all, func(f freeze) bool { return f.touches(t, t) })
}

func selectFreezes(all []*v1alpha1.CronJobFreeze, name string, namespace, cronJob labels.Set) (selecting freezes) {
	for _, object := range all {
		spec := &object.Spec
		if len(spec.CronJobNames) > 0 && !slices.Contains(spec.CronJobNames, name) || !selects(&spec.Scope, namespace, cronJob) {
			continue
		}
		f := freeze{name: object.Name, from: timeOf(spec.From), until: timeOf(spec.Until), created: timeOf(&object.CreationTimestamp)}
		if spec.ResumeOver != nil {
			f.resumeOver = spec.ResumeOver.Duration
		}
		selecting = append(selecting, f)
	}
	return selecting
}

// freezesAt returns the truth after a change.
func (s *subject) freezesAt(at int) freezes {
	cluster, key := s.objects.cluster, s.cronJob.key
	return selectFreezes(cluster.freezes.at(at).value, key.Name, cluster.namespace(key.Namespace).at(at).value, s.cronJob.specAt(at).labels)
}

// freezesKnown returns each set that a controller may have gone by in a span.
func (s *subject) freezesKnown(during span) (known []freezes) {
	cluster, key := s.objects.cluster, s.cronJob.key
	for _, all := range cluster.freezes.in(during) {
		if len(all.value) == 0 {
			known = append(known, nil)
			continue
		}
		for _, namespace := range cluster.namespace(key.Namespace).in(during) {
			for _, spec := range s.cronJob.specs {
				if spec.inForce.overlaps(during) {
					known = append(known, selectFreezes(all.value, key.Name, namespace.value, spec.labels))
				}
			}
		}
	}
	return known
}

// mayBeFrozen reports whether a freeze that was known in a span holds between two times of the wall clock.
func (s *subject) mayBeFrozen(during span, from, to time.Time) bool {
	return slices.ContainsFunc(slices.Concat(s.freezesKnown(during)...), func(f freeze) bool { return f.touches(from, to) })
}

// frozen reports whether the slot may have come due in a freeze.
func (c claim) frozen() bool {
	return slices.ContainsFunc(slices.Concat(c.subject.freezesKnown(c.during)...), func(f freeze) bool {
		return f.touches(c.slot, c.due) && !f.created.After(c.due)
	})
}

// lift is a freeze that was deleted, planned anew or ceased to select a CronJob, at a change.
type lift struct {
	at int
	// until is the latest time at which a controller may have seen that, which ends the freeze.
	freeze
}

func listLifts(s *subject) (lifts []lift) {
	cluster, t := s.objects.cluster, s.timeline
	edits := slices.Concat(cluster.freezes.edits(), cluster.namespace(s.cronJob.key.Namespace).edits())
	for _, spec := range s.cronJob.specs {
		edits = append(edits, spec.inForce.from)
	}
	for _, at := range edits {
		now, seen := t.changes[at].Time, at
		for _, faults := range s.faults.active {
			if faults.contains(at) {
				seen = min(faults.to, t.last())
			}
		}
		for _, f := range s.freezesAt(at - 1) {
			if !slices.ContainsFunc(s.freezesAt(at), func(next freeze) bool { return next.name == f.name && !next.from.After(now) }) {
				seenBy := t.shownBy(seen).Add(s.history.Reaction)
				f.until = earliest(cmp.Or(f.until, seenBy), seenBy)
				lifts = append(lifts, lift{at, f})
			}
		}
	}
	return lifts
}

func (s *subject) liftedBy(at int) (lifted freezes) {
	for _, l := range s.lifts {
		if l.at <= at {
			lifted = append(lifted, l.freeze)
		}
	}
	return lifted
}

// holdingUntilResumed returns the freezes that were known in a span and may hold a slot,
// each lasting to the latest time at which the slot may resume.
func (s *subject) holdingUntilResumed(v view, slot time.Time, during span) (holding freezes) {
	dueOf := func(slot time.Time) time.Time { return v.schedule.Due(slot, s.cronJob.key.String(), v.spread()) }
	for _, f := range slices.Concat(append(s.freezesKnown(during), s.liftedBy(during.to))...) {
		if f.until.IsZero() {
			holding = append(holding, f)
			continue
		}
		if !dueOf(slot).Before(f.until) {
			continue
		}
		// The wait for its turn must not cost the slot.
		resumed := f.until.Add(f.resumeOver)
		if next, ok := v.schedule.Next(slot, resumed); ok && !dueOf(next).Before(f.until) {
			resumed = earliest(resumed, dueOf(next).Add(-time.Second))
		}
		if v.pastDeadline(resumed.Sub(dueOf(slot))) {
			resumed = dueOf(slot).Add(time.Duration(*v.spec.fields.StartingDeadlineSeconds) * time.Second)
		}
		f.until = latest(f.until, resumed)
		holding = append(holding, f)
	}
	return holding
}

// checkNotFrozen allows for a request that was under way when a freeze began.
func checkNotFrozen(s *subject, j *job) {
	now := s.history.Changes[j.created].Time
	allow := func(known freezes) bool { return !known.holdAt(now) || !known.holdAt(now.Add(-s.history.Transit)) }
	if allow(s.freezesAt(j.created)) {
		return
	}
	var excuse Excuse
	if slices.ContainsFunc(s.freezesKnown(s.cached(j.created)), allow) {
		excuse = ExcuseStaleCache
	}
	s.breach(RuleFrozen, j.created, excuse, "%s started at %s", j.name, stamp(now))
}

// checkSkippedOnResume checks that under onResume: Skip no slot starts that came due in a freeze.
// A freeze's dates say so even after an outage. One that was deleted has to have been seen.
func checkSkippedOnResume(s *subject, j *job) {
	during := s.owedUntil(j.slot, j.created)
	views := s.settings.views(during)
	if len(views) != 1 || views[0].holdsAll() || views[0].policy.fields.OnResume != v1alpha1.OnResumeSkip {
		return
	}
	t, due := s.timeline, views[0].schedule.Due(j.slot, s.cronJob.key.String(), views[0].spread())
	if !s.faults.affect(s.cronJob.key, during) {
		during = t.between(t.reached(due).Add(-s.history.Reaction), t.reached(due).Add(s.history.Reaction))
	}
	// until has whole seconds, so a freeze that is ended within the slot's own second never held it.
	endedThen := slices.ContainsFunc(s.freezesAt(j.created), func(f freeze) bool { return f.until.Equal(due) }) ||
		slices.ContainsFunc(s.lifts, func(l lift) bool { return t.changes[l.at].Time.Truncate(time.Second).Equal(due) })
	// A start in the freeze itself is checkNotFrozen's to judge.
	inFreeze := s.freezesAt(j.created).holdAt(s.history.Changes[j.created].Time)
	if !endedThen && !inFreeze && !slices.ContainsFunc(s.freezesKnown(during), func(all freezes) bool { return !all.holdAt(due) }) {
		var excuse Excuse
		if withinSpreadAtEdit(s, j, views[0]) {
			excuse = ExcuseSpreadAtEdit
		}
		s.breach(RuleResume, j.created, excuse, "%s came due in a freeze, and started as %s", stamp(j.slot), j.name)
	}
}

// stillFrozen reports whether a freeze holds after a change, or held a slot whose turn to resume may be still to come.
func stillFrozen(s *subject, slot time.Time, at int) bool {
	now := s.history.Changes[at].Time
	return slices.ContainsFunc(slices.Concat(s.freezesAt(at), s.liftedBy(at)), func(f freeze) bool {
		return f.touches(now, now) || slot.Before(f.until) && f.touches(now.Add(-f.resumeOver), now)
	})
}
