package ui

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/history"
	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/seed"
)

const storyLength = 20 * day

// story is the past of a CronJob. Its slots succeeded, but for the mishaps.
type story struct {
	namespace, name, schedule, zone string
	concurrency                     batchv1.ConcurrencyPolicy
	takes                           time.Duration
	mishaps                         []mishap
	suspended                       bool
	// idleFor leaves the latest slots for the controller to decide.
	idleFor time.Duration
	// unfinished does too, and the slot before them has a Job that has not ended.
	unfinished time.Duration
	badImage   bool
}

// period is in time before now.
type period struct{ from, until time.Duration }

type mishap struct {
	period
	outcome v1alpha1.Outcome
	cause   v1alpha1.Cause
}

// runs gives one for each slot, oldest first.
func (s *story) runs(t testing.TB, now time.Time) (runs []v1alpha1.Run) {
	zone, err := schedule.LoadZone(cmp.Or(s.zone, "UTC"))
	check.NoError(t, err)
	slots, err := schedule.Parse(s.schedule, zone)
	check.NoError(t, err)
	random := rand.New(rand.NewPCG(1, uint64(s.takes)))
	for slot, _ := slots.Next(now.Add(-storyLength)); !slot.After(now.Add(-s.idleFor - s.unfinished)); slot, _ = slots.Next(slot) {
		end := slot.Add(time.Duration(float64(s.takes) * (0.7 + 0.6*random.Float64()))).Truncate(time.Second)
		if end.After(now) {
			end = now
		}
		run := v1alpha1.Run{
			ID: fmt.Sprint(slot.Unix()), Job: s.name + seed.JobSuffix(slot), Outcome: v1alpha1.OutcomeSucceeded,
			Slot: metav1.NewTime(slot), Start: metav1.NewTime(slot), End: metav1.NewTime(end),
		}
		for _, m := range s.mishaps {
			if age := now.Sub(slot); age < m.from && age >= m.until {
				run.Outcome, run.Cause = m.outcome, m.cause
			}
		}
		if run.Outcome == v1alpha1.OutcomeMissed {
			run = v1alpha1.Run{Outcome: run.Outcome, Cause: run.Cause, Slot: run.Slot, End: run.Slot, Missed: 1}
			if last := &runs[len(runs)-1]; last.Missed > 0 {
				last.End, last.Missed = run.End, last.Missed+1
				continue
			}
		}
		runs = append(runs, run)
	}
	return runs
}

// tell writes straight to etcd, since the API server would date every object now.
func (s *seededPlane) tell(t testing.TB, story *story, now time.Time) {
	meta := func() metav1.ObjectMeta {
		return metav1.ObjectMeta{
			Namespace: story.namespace, Name: story.name, UID: uuid.NewUUID(), Generation: 1, CreationTimestamp: metav1.NewTime(now.Add(-storyLength)),
		}
	}
	runs := story.runs(t, now)
	latest := runs[len(runs)-1].Slot
	cronJob := &batchv1.CronJob{
		TypeMeta: metav1.TypeMeta{APIVersion: "batch/v1", Kind: "CronJob"}, ObjectMeta: meta(),
		Spec:   batchv1.CronJobSpec{Schedule: story.schedule, TimeZone: new(cmp.Or(story.zone, "UTC")), ConcurrencyPolicy: story.concurrency, Suspend: &story.suspended},
		Status: batchv1.CronJobStatus{LastScheduleTime: &latest},
	}
	cronJob.Labels = map[string]string{"team": story.namespace}
	cronJob.Spec.JobTemplate.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "registry.example/" + story.name + ":2.4"}},
	}
	if story.unfinished > 0 {
		runs = runs[:len(runs)-1]
		s.storeUnfinishedJob(t, cronJob, story.badImage)
	}

	// The last runs stay in the ledger. When the controller moves them, it cuts the history to its limits.
	moved, unmoved := runs[:len(runs)-3], runs[len(runs)-3:]
	stored := &v1alpha1.CronJobHistory{TypeMeta: metav1.TypeMeta{APIVersion: v1alpha1.SchemeGroupVersion.String(), Kind: "CronJobHistory"}, ObjectMeta: meta()}
	for some := range slices.Chunk(moved, 10) {
		setLedger(t, cronJob, v1alpha1.Ledger{Runs: some})
		stored = history.Merge(stored, cronJob, nil, now)
	}
	s.store(t, seed.HistoryKeys, stored)

	ledger := v1alpha1.Ledger{Schedule: story.schedule, TimeZone: *cronJob.Spec.TimeZone, Since: cronJob.CreationTimestamp.Time, LatestSlot: latest.Time, Runs: unmoved}
	if story.suspended {
		// Otherwise the controller would take the suspension for new, and the idle slots for lost.
		ledger.Hold = v1alpha1.Hold{Reason: v1alpha1.ReasonSuspended, From: now.Add(-story.idleFor).Truncate(time.Second)}
	}
	for _, run := range runs {
		switch run.Outcome {
		case v1alpha1.OutcomeMissed:
			ledger.Misses = append(ledger.Misses, v1alpha1.Miss{Reason: v1alpha1.Reason(run.Cause.Reason), First: run.Slot.Time, Last: run.End.Time, Count: run.Missed})
		case v1alpha1.OutcomeFailed:
			ledger.LastFailure, ledger.FailuresInARow = v1alpha1.Failure{Job: run.Job, Time: run.End.Time}, ledger.FailuresInARow+1
		default:
			cronJob.Status.LastSuccessfulTime, ledger.FailuresInARow = &run.End, 0
		}
		ledger.CountedThrough = run.End.Time
	}
	setLedger(t, cronJob, ledger)
	s.store(t, seed.CronJobKeys, cronJob)
}

func (s *seededPlane) storeUnfinishedJob(t testing.TB, cronJob *batchv1.CronJob, badImage bool) {
	began := *cronJob.Status.LastScheduleTime
	job := seed.Job(cronJob, began.Time)
	job.APIVersion, job.Kind, job.UID, job.CreationTimestamp = "batch/v1", "Job", uuid.NewUUID(), began
	labels := map[string]string{batchv1.ControllerUidLabel: string(job.UID), batchv1.JobNameLabel: job.Name}
	job.Spec.Template.Labels, job.Spec.Selector = labels, &metav1.LabelSelector{MatchLabels: map[string]string{batchv1.ControllerUidLabel: string(job.UID)}}
	job.Status = batchv1.JobStatus{StartTime: &began, Active: 1, Ready: new(int32(1))}
	if badImage {
		job.Status.Ready = new(int32(0))
		s.store(t, seed.PodKeys, &corev1.Pod{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
			ObjectMeta: metav1.ObjectMeta{
				Namespace: job.Namespace, Name: job.Name + "-x7k2p", UID: uuid.NewUUID(), CreationTimestamp: began, Labels: labels,
				OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))},
			},
			Spec: job.Spec.Template.Spec,
			Status: corev1.PodStatus{Phase: corev1.PodPending, ContainerStatuses: []corev1.ContainerStatus{{
				Name: "main", Image: job.Spec.Template.Spec.Containers[0].Image,
				State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: "manifest unknown"}},
			}}},
		})
	}
	s.store(t, seed.JobKeys, job)
}

// backdateFreeze is needed because a freeze holds nothing from before its creation.
func (s *seededPlane) backdateFreeze(t testing.TB, name string, created time.Time) {
	key := "/registry/punctual.dev/cronjobfreezes/" + name
	stored, err := s.etcd.Get(t.Context(), key)
	check.NoError(t, err)
	var freeze v1alpha1.CronJobFreeze
	check.NoError(t, json.Unmarshal(stored.Kvs[0].Value, &freeze))
	freeze.CreationTimestamp = metav1.NewTime(created)
	value, err := json.Marshal(freeze)
	check.NoError(t, err)
	_, err = s.etcd.Put(t.Context(), key, string(value))
	check.NoError(t, err)
}

func setLedger(t testing.TB, cronJob *batchv1.CronJob, ledger v1alpha1.Ledger) {
	ledger.UID, ledger.Revision = cronJob.UID, 1
	text, err := ledger.Encode()
	check.NoError(t, err)
	cronJob.Annotations = map[string]string{v1alpha1.LedgerAnnotation: text}
}

func (s *seededPlane) store(t testing.TB, keys string, object metav1.Object) {
	value, err := json.Marshal(object)
	check.NoError(t, err)
	_, err = s.etcd.Put(t.Context(), keys+object.GetNamespace()+"/"+object.GetName(), string(value))
	check.NoError(t, err)
}
