package invariant

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/oracle"
)

// view is a spec and a policy that a controller may hold together. Its two caches
// lag independently, so the pair need never have existed on the API server.
type view struct {
	spec   *spec
	policy *policy
	// schedule is nil if either is invalid, or the two do not fit.
	schedule *oracle.Schedule
}

func (v view) lacksPolicy() bool { return v.spec.policyRequired && !v.policy.exists }

func (v view) holdsAll() bool { return v.spec.suspended || v.schedule == nil || v.lacksPolicy() }

func (v view) runsAll() bool { return v.policy.fields.MissedRuns == v1alpha1.MissedRunsRunAll }

func (v view) replaces() bool { return v.spec.fields.ConcurrencyPolicy == batchv1.ReplaceConcurrent }

func (v view) awaitsTermination() bool {
	return v.replaces() && v.policy.fields.Replace == v1alpha1.ReplaceAfterTermination
}

func (v view) spread() time.Duration {
	if v.policy.fields.Spread == nil {
		return 0
	}
	return v.policy.fields.Spread.Duration
}

func (v view) priority() int32 { return ptr.Deref(v.policy.fields.Priority, 0) }

// timeout is the activeDeadlineSeconds that a new Job must have, or 0.
func (v view) timeout() time.Duration {
	var timeout time.Duration
	if seconds := v.spec.fields.JobTemplate.Spec.ActiveDeadlineSeconds; seconds != nil {
		timeout = time.Duration(*seconds) * time.Second
	} else if v.policy.fields.Timeout != nil {
		timeout = v.policy.fields.Timeout.Duration
	}
	return lowestSet(timeout, v.policy.maxTimeout)
}

// differsBeyondLimits reports whether two views differ in more than their shared limits.
func (v view) differsBeyondLimits(other view) bool {
	if v == other {
		return false
	}
	a, b := *v.policy.fields, *other.policy.fields
	a.MaxActiveTotal, a.CronJobNames = b.MaxActiveTotal, b.CronJobNames
	return v.spec != other.spec || v.holdsAll() != other.holdsAll() || !equality.Semantic.DeepEqual(&a, &b)
}

// pastDeadline counts lateness in whole seconds.
func (v view) pastDeadline(lateness time.Duration) bool {
	deadline := v.spec.fields.StartingDeadlineSeconds
	return deadline != nil && int64(lateness/time.Second) > *deadline
}

// limitReached reports whether the Jobs that pass a test leave no room for another.
func (v view) limitReached(jobs []*job, unfinished func(*job) bool) bool {
	limit := 1
	if !v.replaces() && v.spec.fields.ConcurrencyPolicy != batchv1.ForbidConcurrent {
		limit = int(v.policy.fields.MaxActive)
	}
	if limit == 0 {
		return false
	}
	countsManual := !v.replaces() && v.policy.fields.ManualJobs != v1alpha1.ManualJobsIgnore
	for _, j := range jobs {
		if (j.scheduled() || countsManual) && unfinished(j) {
			limit--
		}
	}
	return limit <= 0
}

// schedules keeps the oracle's schedules, each of which remembers its slots.
type schedules map[scheduleKey]*oracle.Schedule

type scheduleKey struct {
	text     scheduleText
	calendar *v1alpha1.Calendar
}

// get returns nil for an invalid schedule or calendar.
func (s schedules) get(text scheduleText, calendar *v1alpha1.Calendar) *oracle.Schedule {
	key := scheduleKey{text, calendar}
	if schedule, known := s[key]; known {
		return schedule
	}
	s[key] = nil
	if parsed, err := oracle.ParseCalendar(calendar); err == nil {
		s[key], _ = oracle.NewSchedule(text.expression, text.zone, parsed)
	}
	return s[key]
}
