package harness

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// Day is the length of every day in UTC.
const Day = 24 * time.Hour

// MinutesAgo returns a whole minute in UTC.
func MinutesAgo(minutes time.Duration) time.Time {
	return time.Now().UTC().Truncate(time.Minute).Add(-minutes * time.Minute)
}

// ThisSecond returns the time as the API server would store it.
func ThisSecond() time.Time { return time.Now().UTC().Truncate(time.Second) }

// DailyAt returns a schedule in the slot's location.
func DailyAt(slot time.Time) string { return fmt.Sprintf("%d %d * * *", slot.Minute(), slot.Hour()) }

// JobName is what both controllers call the Job of a whole minute.
func JobName(cronJob string, slot time.Time) string { return fmt.Sprint(cronJob, "-", slot.Unix()/60) }

// SlotOf is zero for a Job that was not scheduled.
func SlotOf(job *batchv1.Job) time.Time {
	slot, _ := time.Parse(time.RFC3339, job.Annotations[batchv1.CronJobScheduledTimestampAnnotation])
	return slot
}

// JobSpec has one Pod, which succeeds at once and is never retried.
func JobSpec() batchv1.JobSpec {
	return batchv1.JobSpec{
		BackoffLimit: new(int32(0)),
		Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyNever,
			Containers:    []corev1.Container{{Name: "main", Image: "example.invalid/report:1"}},
		}},
	}
}

// Edit changes a CronJob before it is created.
type Edit func(*batchv1.CronJob)

// NewCronJob returns one with JobSpec as its template.
func NewCronJob(name, schedule string, edits ...Edit) *batchv1.CronJob {
	cronJob := &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       batchv1.CronJobSpec{Schedule: schedule, JobTemplate: batchv1.JobTemplateSpec{Spec: JobSpec()}},
	}
	for _, edit := range edits {
		edit(cronJob)
	}
	return cronJob
}

// Pods makes each Pod come to this outcome.
func Pods(outcome kubelet.Outcome) Edit {
	return func(c *batchv1.CronJob) { c.Spec.JobTemplate.Spec.Template.Annotations = kubelet.Script(outcome, 0) }
}

// Concurrency sets concurrencyPolicy.
func Concurrency(policy batchv1.ConcurrencyPolicy) Edit {
	return func(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = policy }
}

// Keeps sets successfulJobsHistoryLimit.
func Keeps(successes int) Edit {
	return func(c *batchv1.CronJob) { c.Spec.SuccessfulJobsHistoryLimit = new(int32(successes)) }
}

// Suspended sets suspend.
func Suspended(c *batchv1.CronJob) { c.Spec.Suspend = new(true) }

// TakenOver gives one CronJob to a Punctual that runs alongside.
func TakenOver(c *batchv1.CronJob) {
	Suspended(c)
	metav1.SetMetaDataLabel(&c.ObjectMeta, v1alpha1.TakeOverLabel, v1alpha1.TakeOverTrue)
}

// NewJob returns a Job of the CronJob's template, which the CronJob controls.
func NewJob(owner *batchv1.CronJob, name string, annotations map[string]string) *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Annotations: annotations,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
		},
		Spec: owner.Spec.JobTemplate.Spec,
	}
}

// ScheduledJob is what a controller makes for a slot.
func ScheduledJob(owner *batchv1.CronJob, slot time.Time) *batchv1.Job {
	return NewJob(owner, JobName(owner.Name, slot), map[string]string{batchv1.CronJobScheduledTimestampAnnotation: slot.Format(time.RFC3339)})
}

// ManualJob is what `kubectl create job --from` makes.
func ManualJob(owner *batchv1.CronJob, name string) *batchv1.Job {
	return NewJob(owner, name, map[string]string{"cronjob.kubernetes.io/instantiate": "manual"})
}
