package plan

import (
	"slices"
	"strconv"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

// noDeadlineFrom is about 30 years. Treating more as no deadline avoids overflow.
const noDeadlineFrom = 1_000_000_000

// decide misses, holds or starts the latest owed slot.
func (p *planner) decide(slot time.Time, s schedule.Schedule) {
	name, tooLate := p.jobName(slot, s), p.tooLate(slot)
	refused := p.Refusal.Slot.Equal(slot)
	switch {
	case refused && p.Refusal.NameTaken:
		p.miss(span{slot, slot, 1}, v1alpha1.ReasonNameTaken)
		return
	case !tooLate.IsZero() && !p.now.Before(tooLate):
		p.miss(span{slot, slot, 1}, p.cause(slot, v1alpha1.ReasonDeadlineExceeded))
		return
	}

	if blocker := p.blocker(); blocker != nil {
		if p.holdSlot(slot, v1alpha1.ReasonBlocked, blocker.Name) {
			p.note(EventJobAlreadyActive, "The slot %s waits for %s", stamp(slot), p.describeJob(blocker))
		}
		return
	}
	if refused || p.hold.Reason == v1alpha1.ReasonRefused && p.hold.Slot.Equal(slot) {
		if p.holdSlot(slot, v1alpha1.ReasonRefused, "") {
			p.warn(EventFailedCreate, "Could not create Job %s, and will keep trying: %s", name, p.Refusal.Message)
		}
	}

	p.Start = &Start{Name: name, Slot: slot.In(s.Zone()), TooLate: tooLate}
	switch p.CronJob.Concurrency {
	case batchv1.ReplaceConcurrent:
		p.Start.Replace = p.replaceable()
	case batchv1.ForbidConcurrent:
		if missed := p.ledger.LatestSlot; missed.After(p.status.LastSchedule) {
			p.Start.UnlessExists = p.jobName(missed, s)
		}
	}
}

// holdSlot reports whether the hold is news.
func (p *planner) holdSlot(slot time.Time, reason v1alpha1.Reason, job string) bool {
	p.ledger.Hold = v1alpha1.Hold{Reason: reason, Slot: slot, Job: job}
	p.wakeAt(p.tooLate(slot))
	return p.hold.Reason != reason || !p.hold.Slot.Equal(slot)
}

func (p *planner) tooLate(slot time.Time) time.Time {
	seconds := p.CronJob.DeadlineSeconds
	if seconds == nil || *seconds >= noDeadlineFrom {
		return time.Time{}
	}
	// Lateness is counted in whole seconds, so the deadline's own second is in time.
	return slot.Add(time.Duration(*seconds+1) * time.Second)
}

func (p *planner) blocker() *Job {
	if p.CronJob.Concurrency != batchv1.ForbidConcurrent {
		return nil
	}
	return p.oldestActive()
}

func (p *planner) replaceable() (jobs []Job) {
	for i := range p.Jobs {
		if job := &p.Jobs[i]; job.scheduled() && job.Outcome == Unfinished && job.deletable() {
			jobs = append(jobs, *job)
		}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return oldestFirst(&a, &b) })
	return jobs
}

// jobName is the built-in controller's name for a slot, so that it locks the
// slot against either controller.
func (p *planner) jobName(slot time.Time, s schedule.Schedule) string {
	suffix := slot.Unix()
	if interval := s.Interval(); interval == 0 || interval >= time.Minute {
		suffix /= 60
	}
	return p.CronJob.Name + "-" + strconv.FormatInt(suffix, 10)
}
