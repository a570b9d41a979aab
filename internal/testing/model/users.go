package model

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// AddCronJob stores a new CronJob. Its status and creation time are kept, if it has them.
func (s users) AddCronJob(cronJob *batchv1.CronJob) *batchv1.CronJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	cronJob = cronJob.DeepCopy()
	s.admit(&cronJob.ObjectMeta)
	manage(cronJob, cronJob.CreationTimestamp)
	s.commit(invariant.Change{CronJob: cronJob})
	return cronJob
}

// EditCronJob changes the stored CronJob of that name, status included.
// One manager owns the spec and the labels, so any change to them moves that manager's time.
func (s users) EditCronJob(cronJob *batchv1.CronJob, edit func(*batchv1.CronJob)) *batchv1.CronJob {
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.cronJobs[nameOf(cronJob)]
	edited := old.DeepCopy()
	edit(edited)
	if !equality.Semantic.DeepEqual(&old.Spec, &edited.Spec) {
		edited.Generation++
	}
	if edited.Generation != old.Generation || !maps.Equal(old.Labels, edited.Labels) {
		manage(edited, s.now())
	}
	s.commit(invariant.Change{CronJob: edited})
	return edited
}

func manage(cronJob *batchv1.CronJob, at metav1.Time) {
	fields := `{"f:metadata":{"f:labels":{"f:punctual.dev/take-over":{}}},"f:spec":{"f:schedule":{},"f:suspend":{}}}`
	if cronJob.Spec.TimeZone != nil {
		fields = strings.Replace(fields, `"f:schedule":{}`, `"f:schedule":{},"f:timeZone":{}`, 1)
	}
	cronJob.ManagedFields = managedAt(at, fields)
}

func managedAt(at metav1.Time, fields string) []metav1.ManagedFieldsEntry {
	owned := &metav1.FieldsV1{}
	owned.SetRawString(fields)
	return []metav1.ManagedFieldsEntry{{Manager: "kubectl", Time: &at, FieldsV1: owned}}
}

// RemoveCronJob deletes a CronJob. Its Jobs stay: there is no garbage collector.
func (s users) RemoveCronJob(cronJob *batchv1.CronJob) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.commit(invariant.Change{Kind: invariant.Deleted, CronJob: new(*s.cronJobs[nameOf(cronJob)])})
}

// AddJob creates a Job as someone other than the controller. Its status and
// creation time are kept, if it has them.
func (s users) AddJob(job *batchv1.Job) (*batchv1.Job, error) { return s.createJob(job, false) }

// RemoveJob deletes a Job as someone other than the controller.
func (s users) RemoveJob(job *batchv1.Job) error {
	return s.deleteJob(job.Namespace, job.Name, job.UID, metav1.DeletePropagationBackground, false)
}

// EditJob changes the stored Job of that name. A terminating one goes with its last finalizer.
func (s users) EditJob(job *batchv1.Job, edit func(*batchv1.Job)) *batchv1.Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	edited := s.jobs[nameOf(job)].DeepCopy()
	edit(edited)
	change := invariant.Change{Job: edited}
	if edited.DeletionTimestamp != nil && len(edited.Finalizers) == 0 {
		change.Kind = invariant.Deleted
	}
	s.commit(change)
	return edited
}

// EndJob finishes a Job now, with JobComplete or JobFailed.
func (s users) EndJob(job *batchv1.Job, outcome batchv1.JobConditionType) *batchv1.Job {
	return s.EditJob(job, func(job *batchv1.Job) {
		now := s.now()
		job.Status.StartTime = new(job.CreationTimestamp)
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{Type: outcome, Status: corev1.ConditionTrue, LastTransitionTime: now})
		if outcome == batchv1.JobComplete {
			job.Status.CompletionTime = &now
		}
	})
}

// ExpireJobs is the controller that deletes finished Jobs after their ttlSecondsAfterFinished. It returns how many it deleted.
func (s users) ExpireJobs() (count int) {
	s.mu.Lock()
	var expired []*batchv1.Job
	for _, job := range s.jobs {
		ttl, conditions := job.Spec.TTLSecondsAfterFinished, job.Status.Conditions
		if ttl != nil && len(conditions) > 0 && job.DeletionTimestamp == nil && s.clock.Since(conditions[0].LastTransitionTime.Time) >= time.Duration(*ttl)*time.Second {
			expired = append(expired, job)
		}
	}
	s.mu.Unlock()
	slices.SortFunc(expired, func(a, b *batchv1.Job) int { return cmp.Compare(a.UID, b.UID) })
	for _, job := range expired {
		_ = s.RemoveJob(job) // it was just seen
	}
	return len(expired)
}
