package invariant

import (
	"slices"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// sharedLimit is one policy's maxActiveTotal.
type sharedLimit struct {
	// policy is KIND/NAME, as in a ledger. A cluster policy has no namespace.
	namespace, policy string
	places            int
}

// under reports whether the view has a limit of the same policy, of any size.
func (v view) under(limit sharedLimit) bool {
	return slices.ContainsFunc(v.policy.limits, func(own sharedLimit) bool { return own.namespace == limit.namespace && own.policy == limit.policy })
}

// limitsIn returns each limit that the CronJob may have had in a span.
func (s *subject) limitsIn(during span) (limits []sharedLimit) {
	for _, v := range s.settings.views(during) {
		for _, limit := range v.policy.limits {
			if !slices.Contains(limits, limit) {
				limits = append(limits, limit)
			}
		}
	}
	return limits
}

// sharers returns the CronJobs that may have been under a limit in a span.
func (s *subject) sharers(limit sharedLimit, during span) (sharers []*subject) {
	for _, other := range s.fleet {
		if slices.ContainsFunc(other.settings.views(during), func(v view) bool { return v.under(limit) }) {
			sharers = append(sharers, other)
		}
	}
	return sharers
}

// checkSharedLimits checks that a Job of Punctual's had a place in each of its limits.
func checkSharedLimits(s *subject, j *job) {
	limits := s.settings.viewAt(j.created).policy.limits
	full := slices.IndexFunc(limits, func(limit sharedLimit) bool { return surelyFull(s, limit, span{j.created, j.created}) })
	if len(limits) > 0 {
		s.report.SharedStarts++
	}
	if full < 0 {
		return
	}
	cached := s.cached(j.created)
	hadPlaces := func(v view) bool {
		return !slices.ContainsFunc(v.policy.limits, func(limit sharedLimit) bool { return surelyFull(s, limit, cached) })
	}
	var excuse Excuse
	switch {
	case slices.ContainsFunc(s.settings.views(cached), hadPlaces):
		excuse = ExcuseStaleCache
	case s.faults.overlaps.overlap(s.timeline.leadingUpTo(j.created, s.history.Transit)):
		excuse = ExcuseTwoControllers
	}
	s.breach(RuleShared, j.created, excuse, "%s started while the %d places of %s were taken", j.name, limits[full].places, limits[full].policy)
}

// surelyFull judges the end of a span that the caches may not have shown. Punctual's own Jobs always count.
func surelyFull(s *subject, limit sharedLimit, unseen span) bool {
	taken := 0
	for _, other := range s.sharers(limit, unseen) {
		if !other.cronJob.exists.contains(unseen.to) || slices.ContainsFunc(other.settings.views(unseen), func(v view) bool { return !v.under(limit) }) {
			continue
		}
		for _, j := range other.cronJob.jobs {
			if j.unfinishedAt(unseen.to) && (j.createdByUs || j.created < unseen.from) {
				taken++
			}
		}
	}
	return taken >= limit.places
}

// limited reports whether Jobs may have filled one of the slot's shared limits.
func (c claim) limited() bool {
	return slices.ContainsFunc(c.subject.limitsIn(c.during), func(limit sharedLimit) bool { return c.jobsUnder(limit) >= limit.places })
}

// jobsUnder is the most Jobs that a controller may have taken for unfinished at one time.
func (c claim) jobsUnder(limit sharedLimit) (most int) {
	s := c.subject
	var jobs []*job
	// A Job that the slot should replace at once is in its way only while it terminates.
	replacesAtOnce := !s.faults.affect(s.cronJob.key, c.during) &&
		!slices.ContainsFunc(s.settings.views(c.during), func(v view) bool { return !v.replaces() || v.runsAll() })
	for _, other := range s.sharers(limit, c.during) {
		for _, j := range other.cronJob.jobs {
			own := other == s && j.scheduled() && (j.slot.Equal(c.slot) || replacesAtOnce && j.deleteAsked > c.during.to)
			if !own && j.unfinished().overlaps(c.during) {
				jobs = append(jobs, j)
			}
		}
	}
	for _, newest := range jobs {
		// A Job counts from before its create is sent, and until the cache shows its end.
		unseen := s.timeline.leadingUpTo(newest.created, s.staleness()+s.history.Transit)
		count := 0
		for _, j := range jobs {
			if j.unfinished().overlaps(unseen) {
				count++
			}
		}
		most = max(most, count)
	}
	return most
}

// checkNamedLimit checks that the policy which a stored hold names has no free place.
func checkNamedLimit(s *subject, at int, hold v1alpha1.Hold) {
	c := claim{subject: s, slot: hold.Slot, during: span{at, at}}
	isFull := func(limit sharedLimit) bool { return limit.policy == hold.By && c.jobsUnder(limit) >= limit.places }
	if !slices.ContainsFunc(s.limitsIn(c.during), isFull) {
		s.breach(RuleStatus, at, "", "%s is held by %s, which is not full", stamp(hold.Slot), hold.By)
	}
}

// listReleases returns the elapsed times at which a place may have come free, or a freeze
// been lifted, for some CronJob. It is empty if the history has no shared limit or freeze.
func listReleases(t *timeline, o *objects) (releases []time.Time) {
	if !slices.ContainsFunc(t.changes, func(change Change) bool {
		return change.ClusterPolicy != nil || change.Freeze != nil || change.Policy != nil && change.Policy.Spec.MaxActiveTotal > 0
	}) {
		return nil
	}
	changes := slices.Concat(o.cluster.policies.edits(), o.cluster.freezes.edits())
	for _, cj := range o.cronJobs {
		changes = append(append(changes, cj.exists.to), o.cluster.namespace(cj.key.Namespace).edits()...)
		for _, spec := range cj.specs {
			changes = append(changes, spec.inForce.from)
		}
		for _, policy := range o.policiesOf(cj.key) {
			changes = append(changes, policy.inForce.to)
		}
		for _, j := range cj.jobs {
			changes = append(changes, j.unfinished().to)
		}
	}
	slices.Sort(changes)
	for _, at := range changes {
		if at != never {
			releases = append(releases, t.elapsed[at])
		}
	}
	return slices.Compact(releases)
}
