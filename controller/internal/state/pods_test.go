package state

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/runner"
)

func podOf(job *batchv1.Job, waitingFor string) *corev1.Pod {
	state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
	if waitingFor != "" {
		state = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: waitingFor}}
	}
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: job.Name + "-abcde", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "main", State: state}}},
	}
}

func (s *standby) listPods(pods ...*corev1.Pod) {
	_ = s.watcher.ListPods(func(each func(*corev1.Pod)) error {
		for _, pod := range pods {
			each(pod)
		}
		return nil
	})
}

func TestAPodWakesItsCronJobOnlyIfAPlanCouldTell(t *testing.T) {
	s, wakes := newStandby(t, runner.Replace), 0
	s.listPods()
	s.seeCronJob()
	job := s.addJob()
	s.watcher.JobChanged(nil, NewJob(job))
	s.snapshot()
	s.watcher.Enqueue = func(queue.Key) { wakes++ }
	expect := func(waitingFor string, want int) {
		t.Helper()
		wakes = 0
		if s.watcher.PodChanged(podOf(job, waitingFor), false); wakes != want {
			t.Errorf("%q woke it %d times, want %d", waitingFor, wakes, want)
		}
	}
	expect("ContainerCreating", 0)
	expect("ErrImagePull", 1)
	expect("ErrImagePull", 0)
	expect("ContainerCreating", 1)
	expect("", 0)
	if pods := s.snapshot().Pods[job.UID]; !pods.Started() || pods.Exist() {
		t.Errorf("more than its start is kept of a Pod that runs well: %+v", pods)
	}

	// From now on the Job can be stuck.
	s.pass(plan.StuckAfter)
	s.snapshot()
	expect("ContainerCreating", 1)
}

func TestWhatAPodShowedStaysForAsLongAsItsJob(t *testing.T) {
	s := newStandby(t, runner.Replace)
	s.seeCronJob()
	job, ofNoCronJob := s.addJob(), &batchv1.Job{ObjectMeta: metav1.ObjectMeta{UID: "other"}}
	s.watcher.JobChanged(nil, NewJob(job))
	if s.snapshot().Pods != nil {
		t.Error("the Job is taken to have no Pod before any list")
	}
	s.listPods(podOf(job, "ErrImagePull"), podOf(ofNoCronJob, "ErrImagePull"))
	listForMinutes := func() {
		for range 3 {
			s.pass(time.Minute)
			s.listPods()
		}
	}
	listForMinutes()
	if known := s.snapshot(); plan.BlameFor(&known.Jobs[0], known.Pods[job.UID]).Cause.Reason != "ImagePull" || len(s.table.pods.byJob) != 1 {
		t.Errorf("the table has %+v", s.table.pods.byJob)
	}
	s.watcher.CronJobDeleted(NewCronJob(s.cronJob))
	s.watcher.JobDeleted(NewJob(job))
	if listForMinutes(); len(s.table.pods.byJob) > 0 {
		t.Errorf("the table still has %+v", s.table.pods.byJob)
	}
}
