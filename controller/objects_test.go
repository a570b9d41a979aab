package controller_test

import (
	"context"
	"errors"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

const (
	second = time.Second
	minute = time.Minute
	hour   = time.Hour

	everyMinute = "* * * * *"
	// firstJob is the name for 00:01 on the bubble's first day.
	firstJob = "report-15778081"
)

var errQuota = apierrors.NewForbidden(batchv1.Resource("jobs"), "", errors.New("exceeded quota"))

func refuse(context.Context, model.Request) error { return errQuota }

func hang(ctx context.Context, _ model.Request) error {
	<-ctx.Done()
	return ctx.Err()
}

type option func(*batchv1.CronJob)

func forbid(c *batchv1.CronJob)     { c.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent }
func replace(c *batchv1.CronJob)    { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent }
func noHistory(c *batchv1.CronJob)  { c.Spec.SuccessfulJobsHistoryLimit = new(int32(0)) }
func wipeLedger(c *batchv1.CronJob) { delete(c.Annotations, v1alpha1.LedgerAnnotation) }
func named(namespace, name string) option {
	return func(c *batchv1.CronJob) { c.Namespace, c.Name = namespace, name }
}

func (w *world) add(schedule string, options ...option) *batchv1.CronJob {
	cronJob := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "report"}, Spec: batchv1.CronJobSpec{Schedule: schedule}}
	for _, apply := range options {
		apply(cronJob)
	}
	return w.AddCronJob(cronJob)
}

// manualJob is as `kubectl create job --from` makes one.
func manualJob(cronJob *batchv1.CronJob, name string) *batchv1.Job {
	return &batchv1.Job{ObjectMeta: metav1.ObjectMeta{
		Namespace: cronJob.Namespace, Name: name, Annotations: map[string]string{"cronjob.kubernetes.io/instantiate": "manual"},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
	}}
}

func (w *world) addJob(job *batchv1.Job) *batchv1.Job {
	w.t.Helper()
	job, err := w.AddJob(job)
	if err != nil {
		w.t.Fatal(err)
	}
	return job
}

func (w *world) removeJob(job *batchv1.Job) {
	if err := w.RemoveJob(job); err != nil {
		w.t.Error(err)
	}
}

func (w *world) onlyJob() *batchv1.Job {
	w.t.Helper()
	jobs := w.Jobs()
	if len(jobs) != 1 {
		w.t.Fatalf("there are %d Jobs, want 1", len(jobs))
	}
	return jobs[0]
}

func (w *world) status() batchv1.CronJobStatus { return w.CronJobs()[0].Status }

func (w *world) ledger() v1alpha1.Ledger {
	w.t.Helper()
	ledger, err := v1alpha1.ParseLedger(w.CronJobs()[0].Annotations[v1alpha1.LedgerAnnotation])
	if err != nil {
		w.t.Fatalf("reading the ledger: %v", err)
	}
	return ledger
}

// creates returns the controller's creates of Jobs, in order.
func (w *world) creates() (changes []invariant.Change) {
	seen := map[types.UID]bool{} // a claim is a write too
	for _, change := range w.Changes() {
		if change.Ours && change.Job != nil && change.Kind == invariant.Written && !seen[change.Job.UID] && change.Job.DeletionTimestamp == nil {
			seen[change.Job.UID] = true
			changes = append(changes, change)
		}
	}
	return changes
}

// starts lists when Jobs were created, since midnight.
func (w *world) starts() string {
	var times []string
	for _, change := range w.creates() {
		times = append(times, change.Time.Sub(w.midnight).String())
	}
	return strings.Join(times, " ")
}

func (w *world) warnings() string {
	var reasons []string
	for _, event := range w.Events() {
		if event.Type == corev1.EventTypeWarning {
			reasons = append(reasons, event.Reason)
		}
	}
	return strings.Join(reasons, " ")
}

func (w *world) sinceMidnight(t *metav1.Time) time.Duration {
	if t == nil {
		return -1
	}
	return t.Sub(w.midnight)
}

// settled has the invariant checker compare every status with the truth.
func (w *world) settled() { w.Mark(invariant.Change{Kind: invariant.Settled}) }

func count(actions []string, action string) (n int) {
	for _, other := range actions {
		if other == action {
			n++
		}
	}
	return n
}

func equal[T comparable](w *world, what string, got, want T) {
	w.t.Helper()
	if got != want {
		w.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func within[T int | time.Duration](w *world, what string, got, least, most T) {
	w.t.Helper()
	if got < least || got > most {
		w.t.Errorf("%s: got %v, want %v to %v", what, got, least, most)
	}
}
