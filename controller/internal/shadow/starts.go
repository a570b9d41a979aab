package shadow

import (
	"cmp"
	"slices"
	"time"

	"github.com/punctual-cron/punctual/internal/plan"
)

// builtInStart is a slot that the built-in controller started.
type builtInStart struct {
	slot, at time.Time
	// job is unset if it was never seen.
	job plan.JobRef
}

func startOf(job *plan.Job) builtInStart { return builtInStart{job.Slot, job.Created, job.Ref()} }

// builtInStarts finds the built-in controller's starts in the Jobs and in status.
type builtInStarts struct {
	// last is the latest that was judged, and inStatus a later one that only status shows.
	last, inStatus builtInStart
}

// skipHistory leaves unjudged what happened before the first comparison.
func (s *builtInStarts) skipHistory(m *moment, v view) {
	if slot := m.cronJob.Stored.Status.LastSchedule; s.mayBeStart(slot, m, v.now) {
		s.last = builtInStart{slot: slot}
		m.record.AddStart(slot)
	}
	for i := range v.jobs {
		if job := &v.jobs[i]; hasCome(job.Slot, v.now) && !job.Slot.Before(s.last.slot) {
			s.last = startOf(job)
		}
	}
}

// hasCome allows for the built-in controller's clock being ahead.
func hasCome(slot, now time.Time) bool {
	return !slot.IsZero() && slot.Before(now.Add(plan.MaxServerLead))
}

// mayBeStart is false for a lastScheduleTime that someone else must have set. The
// built-in controller starts a slot from before the CronJob's creation only by going
// on from an earlier one, as after a restore.
func (s *builtInStarts) mayBeStart(lastSchedule time.Time, m *moment, now time.Time) bool {
	known := m.record.Status.LastSchedule
	movedOn := !known.IsZero() && lastSchedule.After(known)
	sinceLastStart := !s.last.slot.IsZero() && !lastSchedule.Before(s.last.slot)
	return hasCome(lastSchedule, now) && (lastSchedule.After(m.cronJob.Created) || movedOn || sinceLastStart)
}

// takeNew returns the starts that have not been judged, oldest first.
func (s *builtInStarts) takeNew(m *moment, wanted *wantedSlots, v view) (starts []builtInStart) {
	newest := s.last.slot
	for i := range v.jobs {
		job := &v.jobs[i]
		again := job.Slot.Equal(s.last.slot) && s.last.job.UID != "" && job.UID != s.last.job.UID && job.Created.After(s.last.at)
		if !hasCome(job.Slot, v.now) || !job.Slot.After(s.last.slot) && !again {
			continue
		}
		starts, newest = append(starts, startOf(job)), plan.Latest(newest, job.Slot)
		if job.Slot.Equal(s.inStatus.slot) {
			s.inStatus = builtInStart{}
		}
	}

	// A Job can come and go between two lists, so status is believed once the Job has had time to appear.
	if start := s.inStatus; !start.slot.IsZero() && (newest.After(start.slot) || v.now.Sub(start.at) >= catchUp) {
		starts, newest, s.inStatus = append(starts, start), plan.Latest(newest, start.slot), builtInStart{}
	}
	// A time that the plan already waits for was ahead of the clock when it was set, so it is no start.
	slot := m.cronJob.Stored.Status.LastSchedule
	waitedFor := slot.Equal(m.record.Status.LastSchedule) && wanted.index(slot) < 0
	if s.inStatus.slot.IsZero() && slot.After(newest) && s.mayBeStart(slot, m, v.now) && !waitedFor {
		s.inStatus = builtInStart{slot: slot, at: v.now}
	}
	slices.SortFunc(starts, func(a, b builtInStart) int { return cmp.Or(a.slot.Compare(b.slot), a.at.Compare(b.at)) })
	return starts
}
