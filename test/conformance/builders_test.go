package conformance

import (
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func every(interval time.Duration) string { return "@every " + interval.String() }

// jobSpec is one that the Job controller ignores, so that a case decides its status.
func jobSpec() batchv1.JobSpec {
	spec := harness.JobSpec()
	spec.ManagedBy = new("test.punctual.dev/conformance")
	return spec
}

type cronJobBuilder struct{ *batchv1.CronJob }

// cronJob begins a CronJob that has no slot while the suite runs.
func cronJob() cronJobBuilder {
	return cronJobBuilder{&batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: "report"},
		Spec:       batchv1.CronJobSpec{Schedule: every(day), JobTemplate: batchv1.JobTemplateSpec{Spec: jobSpec()}},
	}}
}

func (b cronJobBuilder) named(name string) cronJobBuilder {
	b.Name = name
	return b
}

func (b cronJobBuilder) schedule(schedule string) cronJobBuilder {
	b.Spec.Schedule = schedule
	return b
}

func (b cronJobBuilder) every(interval time.Duration) cronJobBuilder {
	return b.schedule(every(interval))
}

func (b cronJobBuilder) dailyAt(t time.Time) cronJobBuilder { return b.schedule(harness.DailyAt(t)) }

func (b cronJobBuilder) zone(name string) cronJobBuilder {
	b.Spec.TimeZone = &name
	return b
}

func (b cronJobBuilder) concurrency(policy batchv1.ConcurrencyPolicy) cronJobBuilder {
	b.Spec.ConcurrencyPolicy = policy
	return b
}

func (b cronJobBuilder) suspended() cronJobBuilder {
	b.Spec.Suspend = new(true)
	return b
}

func (b cronJobBuilder) deadline(seconds int64) cronJobBuilder {
	b.Spec.StartingDeadlineSeconds = &seconds
	return b
}

func (b cronJobBuilder) keeps(succeeded, failed int32) cronJobBuilder {
	b.Spec.SuccessfulJobsHistoryLimit, b.Spec.FailedJobsHistoryLimit = &succeeded, &failed
	return b
}

// pods hands the Jobs to the Job controller, whose Pods then come to the outcome.
func (b cronJobBuilder) pods(outcome kubelet.Outcome) cronJobBuilder {
	spec := &b.Spec.JobTemplate.Spec
	spec.ManagedBy, spec.Template.Annotations = nil, kubelet.Script(outcome, 0)
	return b
}

func (b cronJobBuilder) template(edit func(*batchv1.JobTemplateSpec)) cronJobBuilder {
	edit(&b.Spec.JobTemplate)
	return b
}

type jobBuilder struct{ *batchv1.Job }

func job(name string) jobBuilder {
	return jobBuilder{&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: jobSpec()}}
}

// scheduledJob is what a controller would have made for the slot.
func scheduledJob(c *subject, slot time.Time) jobBuilder {
	return job(harness.JobName(c.Name, slot)).of(c).annotated(batchv1.CronJobScheduledTimestampAnnotation, slot.Format(time.RFC3339))
}

// manualJob is what `kubectl create job --from` makes.
func manualJob(c *subject) jobBuilder {
	return job(c.Name+"-by-hand").of(c).annotated("cronjob.kubernetes.io/instantiate", "manual")
}

func (b jobBuilder) of(c *subject) jobBuilder {
	return b.controlledBy(metav1.NewControllerRef(c.CronJob, batchv1.SchemeGroupVersion.WithKind("CronJob")))
}

func (b jobBuilder) controlledBy(owner *metav1.OwnerReference) jobBuilder {
	b.OwnerReferences = []metav1.OwnerReference{*owner}
	return b
}

func (b jobBuilder) annotated(key, value string) jobBuilder {
	metav1.SetMetaDataAnnotation(&b.ObjectMeta, key, value)
	return b
}

func (b jobBuilder) finalizer(name string) jobBuilder {
	b.Finalizers = []string{name}
	return b
}
