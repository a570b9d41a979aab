package plan_test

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

// at reads "09:00", "09:00:05", "2027-01-13 09:00" or RFC 3339, in UTC.
func at(text string) time.Time {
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

// short is the inverse of at, and gives "" for no time.
func short(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(t.UTC().Format(time.DateTime), today), ":00")
}

func stamp(text string) *metav1.Time { return &metav1.Time{Time: at(text)} }

type option func(*batchv1.CronJob)

func forbid(c *batchv1.CronJob)  { c.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent }
func replace(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent }
func suspend(c *batchv1.CronJob) { c.Spec.Suspend = new(true) }
func resume(c *batchv1.CronJob)  { c.Spec.Suspend = new(false) }
func wiped(c *batchv1.CronJob)   { c.Annotations = nil }

func scheduled(text string) option { return func(c *batchv1.CronJob) { c.Spec.Schedule = text } }

func inZone(name string) option { return func(c *batchv1.CronJob) { c.Spec.TimeZone = &name } }

func deadline(seconds int64) option {
	return func(c *batchv1.CronJob) { c.Spec.StartingDeadlineSeconds = &seconds }
}

func keeps(succeeded, failed int32) option {
	return func(c *batchv1.CronJob) {
		c.Spec.SuccessfulJobsHistoryLimit, c.Spec.FailedJobsHistoryLimit = &succeeded, &failed
	}
}

func lastRan(when string) option {
	return func(c *batchv1.CronJob) { c.Status.LastScheduleTime = stamp(when) }
}

func annotated(ledger string) option {
	return func(c *batchv1.CronJob) { c.Annotations = map[string]string{v1alpha1.LedgerAnnotation: ledger} }
}

func managed(entries ...metav1.ManagedFieldsEntry) option {
	return func(c *batchv1.CronJob) { c.ManagedFields = entries }
}

// owns is a manager's entry for some fields of the spec.
func owns(when string, fields ...string) metav1.ManagedFieldsEntry {
	owned := &metav1.FieldsV1{}
	owned.SetRawString(`{"f:spec":{"f:` + strings.Join(fields, `":{},"f:`) + `":{}}}`)
	return metav1.ManagedFieldsEntry{Time: stamp(when), FieldsV1: owned}
}

// scheduledJob is unfinished, was made at its slot, and is named after it.
func scheduledJob(slot string) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Name: slot, UID: types.UID("uid-" + slot), CreationTimestamp: *stamp(slot),
		Annotations: map[string]string{batchv1.CronJobScheduledTimestampAnnotation: at(slot).Format(time.RFC3339)},
	}}
}

// manualJob has a slot too, as a copy of a scheduled Job would.
func manualJob(created string) *batchv1.Job {
	job := scheduledJob(created)
	job.Name, job.UID = "manual", types.UID("uid-manual-"+created)
	job.Annotations["cronjob.kubernetes.io/instantiate"] = "manual"
	return job
}

func succeed(job *batchv1.Job, when string) *batchv1.Job {
	job.Status.CompletionTime = stamp(when)
	return mark(job, batchv1.JobComplete, when)
}

func fail(job *batchv1.Job, when string) *batchv1.Job { return mark(job, batchv1.JobFailed, when) }

func mark(job *batchv1.Job, kind batchv1.JobConditionType, when string) *batchv1.Job {
	job.Status.StartTime = new(job.CreationTimestamp)
	job.Status.Conditions = append(job.Status.Conditions,
		batchv1.JobCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: *stamp(when)})
	return job
}
