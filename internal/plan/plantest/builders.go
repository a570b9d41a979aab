// Package plantest builds CronJobs and Jobs for the tests of plans.
package plantest

import (
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// today is the date of a time that is written without one.
const today = "2027-01-12 "

// At reads "09:00", "09:00:05", "2027-01-13 09:00" or RFC 3339, in UTC.
func At(text string) time.Time {
	if !strings.Contains(text, "-") {
		text = today + text
	}
	for _, layout := range []string{"2006-01-02 15:04", time.DateTime, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t.UTC()
		}
	}
	panic("not a time: " + text)
}

// Short is the inverse of At, and gives "" for no time.
func Short(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(t.UTC().Format(time.DateTime), today), ":00")
}

// Stamp is At, for API objects.
func Stamp(text string) *metav1.Time { return &metav1.Time{Time: At(text)} }

// Option changes a CronJob.
type Option func(*batchv1.CronJob)

// Forbid sets that concurrency policy.
func Forbid(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent }

// Replace sets that concurrency policy.
func Replace(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent }

// Suspend suspends the CronJob.
func Suspend(c *batchv1.CronJob) { c.Spec.Suspend = new(true) }

// Resume ends a suspension.
func Resume(c *batchv1.CronJob) { c.Spec.Suspend = new(false) }

// Wiped removes the ledger.
func Wiped(c *batchv1.CronJob) { c.Annotations = nil }

// Scheduled sets the schedule.
func Scheduled(text string) Option { return func(c *batchv1.CronJob) { c.Spec.Schedule = text } }

// InZone sets the time zone.
func InZone(name string) Option { return func(c *batchv1.CronJob) { c.Spec.TimeZone = &name } }

// Deadline sets startingDeadlineSeconds.
func Deadline(seconds int64) Option {
	return func(c *batchv1.CronJob) { c.Spec.StartingDeadlineSeconds = &seconds }
}

// Keeps sets the history limits.
func Keeps(succeeded, failed int32) Option {
	return func(c *batchv1.CronJob) {
		c.Spec.SuccessfulJobsHistoryLimit, c.Spec.FailedJobsHistoryLimit = &succeeded, &failed
	}
}

// LastRan sets lastScheduleTime.
func LastRan(when string) Option {
	return func(c *batchv1.CronJob) { c.Status.LastScheduleTime = Stamp(when) }
}

// Annotated sets the ledger.
func Annotated(ledger string) Option {
	return func(c *batchv1.CronJob) { c.Annotations = map[string]string{v1alpha1.LedgerAnnotation: ledger} }
}

// Managed sets managedFields.
func Managed(entries ...metav1.ManagedFieldsEntry) Option {
	return func(c *batchv1.CronJob) { c.ManagedFields = entries }
}

// Owns is a manager's entry for some fields of the spec.
func Owns(when string, fields ...string) metav1.ManagedFieldsEntry {
	owned := &metav1.FieldsV1{}
	owned.SetRawString(`{"f:spec":{"f:` + strings.Join(fields, `":{},"f:`) + `":{}}}`)
	return metav1.ManagedFieldsEntry{Time: Stamp(when), FieldsV1: owned}
}

// ScheduledJob is unfinished, was made at its slot, and is named after it.
func ScheduledJob(slot string) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Name: slot, UID: types.UID("uid-" + slot), CreationTimestamp: *Stamp(slot),
		Annotations: map[string]string{batchv1.CronJobScheduledTimestampAnnotation: At(slot).Format(time.RFC3339)},
	}}
}

// ManualJob has a slot too, as a copy of a scheduled Job would.
func ManualJob(created string) *batchv1.Job {
	job := ScheduledJob(created)
	job.Name, job.UID = "manual", types.UID("uid-manual-"+created)
	job.Annotations["cronjob.kubernetes.io/instantiate"] = "manual"
	return job
}

// Succeed ends a Job well.
func Succeed(job *batchv1.Job, when string) *batchv1.Job {
	job.Status.CompletionTime = Stamp(when)
	return Mark(job, batchv1.JobComplete, when)
}

// Fail ends a Job badly.
func Fail(job *batchv1.Job, when string) *batchv1.Job { return Mark(job, batchv1.JobFailed, when) }

// Mark gives a Job a condition.
func Mark(job *batchv1.Job, kind batchv1.JobConditionType, when string) *batchv1.Job {
	job.Status.StartTime = new(job.CreationTimestamp)
	job.Status.Conditions = append(job.Status.Conditions,
		batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: *Stamp(when)})
	return job
}
