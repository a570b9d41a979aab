// Package explain puts a plan into words, and answers questions about it.
package explain

import (
	"iter"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/schedule"
)

// decision is a plan with what it was made from.
type decision struct {
	Plan plan.Plan
	// Warnings are all that stand, whether or not they were sent before.
	Warnings []string
	// PolicyProblem says why the policies cannot be applied, if so.
	PolicyProblem string

	in  plan.Input
	now time.Time
	// schedule has no slots when the CronJob's is invalid.
	schedule schedule.Schedule
	// released is the decision with no suspension, freeze or stop, made when first needed.
	released *decision
}

// decide makes the plan for a time.
func decide(in plan.Input, now time.Time) *decision {
	a := &decision{Plan: plan.Make(in, now), in: in, now: plan.WholeSeconds(now)}
	record := &a.Plan.Record
	timetable := plan.ReadTimetable(&in, &record.Ledger, a.now)
	for _, warning := range timetable.Warnings {
		a.Warnings = append(a.Warnings, warning.Message)
	}
	a.schedule, a.PolicyProblem = timetable.Slots, timetable.Problem
	if interval := int64(a.schedule.Interval() / time.Second); interval > 0 {
		// The same slots, begun early enough to have past ones too.
		anchor := plan.Latest(record.SettledThrough(in.CronJob.Created, a.now), record.Ledger.Since)
		a.schedule = a.schedule.From(time.Unix(anchor.Unix()%interval, 0))
	}
	return a
}

// Zone is the zone in which the schedule is read, or UTC if it is invalid.
func (a *decision) Zone() *time.Location { return a.schedule.Zone() }

// Slots yields each slot that is due after a time, with its due time. The given
// spread applies where the policy has none.
func (a *decision) Slots(after time.Time, otherSpread time.Duration) iter.Seq2[time.Time, time.Time] {
	spread := a.in.Spread()
	if spread.Limit == 0 {
		spread.Limit = otherSpread
	}
	return func(yield func(slot, due time.Time) bool) {
		slot, ok := a.schedule.Previous(after)
		if !ok {
			slot, ok = a.schedule.Next(after)
		}
		for ; ok; slot, ok = a.schedule.Next(slot) {
			if due := spread.Due(a.schedule, slot); due.After(after) && !yield(slot.In(a.Zone()), due.In(a.Zone())) {
				return
			}
		}
	}
}

// Owes reports whether a slot is still to start, or would be if a suspension, a freeze or
// a stop after failures ended now.
func (a *decision) Owes(slot time.Time) bool {
	if a.released == nil {
		a.released = decide(release(a.in, a.now), a.now)
	}
	return a.released.Plan.Record.Owes(a.released.schedule, slot, a.in.CronJob.Created, a.now)
}

func release(in plan.Input, now time.Time) plan.Input {
	cronJob := *in.CronJob
	cronJob.Suspend, in.CronJob = false, &cronJob
	in.Choice = in.Choice.Released(now)
	return in
}

// InTheWay names the unfinished Jobs that leave no room for a manual one, oldest
// first. Manual Jobs always count: manualJobs says only what holds a slot.
func (a *decision) InTheWay() (names []string) {
	limit := a.in.ActiveLimit()
	if a.in.CronJob.Concurrency == batchv1.ReplaceConcurrent {
		limit = 1
	}
	if active := a.in.JobsWhere((*plan.Job).Active); limit > 0 && len(active) >= limit {
		for _, job := range active {
			names = append(names, job.Name)
		}
	}
	return names
}
