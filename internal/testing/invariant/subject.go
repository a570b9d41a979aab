package invariant

import (
	"fmt"
	"slices"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/oracle"
)

// subject is one CronJob, with all that the rules need in order to judge it.
type subject struct {
	// unstarted has the Jobs of all CronJobs, since they share the limit.
	unstarted []unstarted
	// fleet is all CronJobs, and releases is when a shared limit or a freeze may have let a slot go.
	fleet    []*subject
	releases []time.Time

	history  *History
	timeline *timeline
	faults   *faults
	objects  *objects
	report   *Report

	cronJob  *cronJob
	settings *settings
	ledgers  *ledgers
	lifts    []lift
}

// breach reports a broken rule. It is a violation if the excuse is empty.
func (s *subject) breach(rule Rule, at int, excuse Excuse, format string, args ...any) {
	s.report.add(Violation{Rule: rule, At: at, CronJob: s.cronJob.key.String(), Detail: fmt.Sprintf(format, args...)}, excuse)
}

// staleness is how old the knowledge behind a write may be.
func (s *subject) staleness() time.Duration { return s.history.Lag + s.history.Transit }

// cached returns the changes that a controller may not have seen when it made a write.
func (s *subject) cached(at int) span {
	if recent := s.timeline.leadingUpTo(at, s.history.Reaction); !s.faults.affect(s.cronJob.key, recent) {
		return recent
	}
	return s.timeline.leadingUpTo(at, s.staleness())
}

// arrival returns the first change at or after a slot's time.
func (s *subject) arrival(slot time.Time) int { return s.timeline.firstFrom(s.timeline.reached(slot)) }

// justBefore returns the empty span between the changes before a slot's time and those after.
func (s *subject) justBefore(slot time.Time) span { return span{s.arrival(slot), s.arrival(slot) - 1} }

// owedUntil returns the changes that can bear on a slot which was dealt with by a given change.
func (s *subject) owedUntil(slot time.Time, at int) span {
	return span{min(at, s.timeline.firstFrom(s.timeline.reached(slot).Add(-s.staleness()))), at}
}

// sinceLedger widens a span back to what the last ledger before it was made from.
func (s *subject) sinceLedger(during span) span {
	if write := s.ledgers.before(during.from); write != nil {
		return span{s.timeline.leadingUpTo(write.at, s.staleness()).from, during.to}
	}
	return span{s.timeline.leadingUpTo(s.cronJob.exists.from, s.staleness()).from, during.to}
}

// calendarsKnown returns those that a controller may have gone by in a span.
func (s *subject) calendarsKnown(during span) (calendars []*v1alpha1.Calendar) {
	if write := s.ledgers.before(during.from); write != nil {
		calendars = append(calendars, &write.ledger.Calendar)
	}
	for _, v := range s.settings.views(s.sinceLedger(during)) {
		if v.schedule == nil {
			calendars = append(calendars, &noPolicy.Calendar)
		}
		calendars = append(calendars, &v.policy.fields.Calendar)
	}
	return calendars
}

// schedulesKnown returns those that a controller may have gone by in a span.
func (s *subject) schedulesKnown(during span) (known []*oracle.Schedule) {
	calendars, wider := s.calendarsKnown(during), s.sinceLedger(during)
	for _, spec := range s.cronJob.specs {
		if !spec.inForce.overlaps(wider) {
			continue
		}
		for _, calendar := range calendars {
			if schedule := s.settings.schedules.get(spec.schedule, calendar); schedule != nil && !slices.Contains(known, schedule) {
				known = append(known, schedule)
			}
		}
	}
	return known
}
