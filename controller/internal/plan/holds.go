package plan

import (
	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

// calendared is a schedule with a policy's calendar applied.
type calendared struct {
	schedule.Schedule
	base     schedule.Schedule
	calendar v1alpha1.Calendar
}

// applyCalendar also returns the hold that the policy, or its absence, calls for.
// A held CronJob keeps the calendar that it last had: running it on an excluded
// day would be worse than not running it.
func (p *planner) applyCalendar(base schedule.Schedule) (calendared, v1alpha1.Reason) {
	if p.Overruled != "" {
		p.warnOnce(EventPolicyConflict, "The policies %s and %s both select this CronJob; only %[1]s applies", p.policy.Name, p.Overruled)
	}
	hold := v1alpha1.ReasonInvalidPolicy
	switch s, err := base.With(p.policy.calendar); {
	case p.policy.Problem != "":
		p.warnOnce(EventInvalidPolicy, "No Job will start, because the policy %s is invalid: %s", p.policy.Name, p.policy.Problem)
	case err != nil:
		p.warnOnce(EventInvalidPolicy, "No Job will start, because the policy %s does not fit this schedule: %v", p.policy.Name, err)
	case p.Policy == nil && p.CronJob.PolicyRequired:
		hold = v1alpha1.ReasonPolicyRequired
	default:
		return calendared{s, base, p.policy.Calendar}, ""
	}
	if s, ok := p.withRecordedCalendar(base); ok {
		return calendared{s, base, p.ledger.Calendar}, hold
	}
	return calendared{Schedule: base, base: base}, hold
}

// holdAll reports whether something holds every slot. Such slots are counted
// when the hold ends, so that a held CronJob costs nothing until then.
func (p *planner) holdAll(slots *timeline, byPolicy v1alpha1.Reason) bool {
	reason := byPolicy
	switch {
	case p.CronJob.Suspend:
		reason = v1alpha1.ReasonSuspended
	case byPolicy == v1alpha1.ReasonPolicyRequired:
		// Charts make CronJobs before policies, so waiting is normal until it costs a slot.
		if first, ok := slots.next(p.settledThrough(), p.settledThrough()); ok && first.After(p.now) {
			p.wakeAt(first)
		} else if ok {
			p.warnOnce(EventPolicyRequired, "No Job will start until a CronJobPolicy selects this CronJob, because it has the label %s=%s",
				v1alpha1.PolicyLabel, v1alpha1.PolicyRequired)
		}
	case byPolicy == "" && p.failedTooOften():
		reason = v1alpha1.ReasonTooManyFailures
		p.warnOnce(EventTooManyFailures, "No Job will start, because %d failed in a row; change the jobTemplate or run a manual Job that succeeds", p.policy.StopAfterFailures)
	}
	p.ledger.Hold.Reason = reason
	return reason != ""
}

func (p *planner) failedTooOften() bool {
	limit := int64(p.policy.StopAfterFailures)
	return limit > 0 && p.ledger.FailuresInARow-p.ledger.Excused >= limit
}

// excuseFailures gives a changed template a fresh count toward stopAfterFailures,
// and leaves the true number of failures in a row alone.
func (p *planner) excuseFailures() {
	l := p.ledger
	if l.Template != 0 && l.Template != p.CronJob.Template {
		l.Excused, l.Template = l.FailuresInARow, 0
	}
	if p.policy.StopAfterFailures > 0 {
		l.Template = p.CronJob.Template
	}
}
