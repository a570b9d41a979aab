package observer_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/plan/plantest"
)

// node is what a test has made of the Pods. Until it has, each Job has one that failed with diskFull.
type node struct {
	scripted bool
	pods     []corev1.Pod
	events   []corev1.Event
	logReads int
	// whileReading is called in each read of a log.
	whileReading func()
}

var (
	badImage = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull"}}
	creating = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}}
	running  = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
)

var keepingLogs = spec{KeepLog: new(true)}

func (r *rig) ReadLog(context.Context, string, plan.LogSource) (string, error) {
	if r.node.logReads++; r.node.whileReading != nil {
		r.node.whileReading()
	}
	if r.node.scripted && len(r.node.pods) == 0 {
		return "", errors.New("the Pod is gone")
	}
	return "\x1b[31mas of " + short(r.clock.Now()) + "\n", nil
}

func (r *rig) ListEvents(context.Context, string, plan.JobRef) ([]corev1.Event, error) {
	return r.node.events, nil
}

// showPod gives the newest Job a Pod in some state, and tells the watch.
func (r *rig) showPod(state, earlier corev1.ContainerState) {
	job := slices.MaxFunc(r.Jobs(), func(a, b *batchv1.Job) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	pod := corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: job.Name + "-abcde", OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(job, batchv1.SchemeGroupVersion.WithKind("Job"))}},
		Status:     corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "main", State: state, LastTerminationState: earlier}}},
	}
	r.node.scripted, r.node.pods = true, []corev1.Pod{pod}
	_ = r.watcher.ListPods(func(each func(*corev1.Pod)) error {
		each(&pod)
		return nil
	})
}

func (r *rig) showCrash() {
	r.showPod(running, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 4, FinishedAt: metav1.NewTime(r.clock.Now())}})
}

func (r *rig) removePod() {
	r.watcher.PodChanged(&r.node.pods[0], true)
	r.node.pods = nil
}

// storedRuns returns the outcome, cause and log of each.
func (r *rig) storedRuns() string {
	r.t.Helper()
	h, err := r.Server.GetHistory(r.t.Context(), "shop", "report")
	if err != nil {
		r.t.Fatal(err)
	}
	var runs []string
	for _, run := range h.Runs {
		runs = append(runs, fmt.Sprintf("%s/%s/%s", run.Outcome, run.Cause.Reason, run.Log))
	}
	return fmt.Sprint(runs)
}

func TestTheLastThreeFailuresKeepTheirLogs(t *testing.T) {
	r := newRig(t, keepingLogs)
	for _, when := range []string{"09:05", "10:05", "11:05", "12:05"} {
		r.fail(when)
		r.runUntil(when)
	}
	equal(t, "the runs", r.storedRuns(), "[Failed/ExitCode/ Failed/ExitCode/as of 10:05 Failed/ExitCode/as of 11:05 Failed/ExitCode/as of 12:05]")
	equal(t, "the reads", r.node.logReads, 4)
}

func TestNoLogIsReadWithoutKeepLog(t *testing.T) {
	r := newRig(t, spec{})
	r.runUntil("09:01")
	r.showCrash()
	r.fail("09:05")
	r.runUntil("09:06")
	equal(t, "the runs", r.storedRuns(), "[Failed/ExitCode/]")
	equal(t, "the reads", r.node.logReads, 0)
}

func TestTheLogOfACrashIsReadBeforeItsPodGoes(t *testing.T) {
	r := newRig(t, keepingLogs)
	for _, when := range []string{"09:01", "09:02"} {
		r.runUntil(when)
		r.showCrash()
	}
	r.runUntil("09:03")
	r.removePod()
	r.fail("09:04")
	r.runUntil("09:05")
	equal(t, "the runs", r.storedRuns(), "[Failed/ExitCode/as of 09:02:02]")
	equal(t, "the reads", r.node.logReads, 2)
}

func TestAnEndlessCrashLoopCostsABoundedNumberOfReads(t *testing.T) {
	r := newRig(t, keepingLogs)
	for minute := range 50 {
		r.runUntil(fmt.Sprintf("09:%02d", minute))
		r.showCrash()
	}
	equal(t, "the reads", r.node.logReads, 20)
}

func TestALogIsReadJustBeforeTheDeadline(t *testing.T) {
	r := newRig(t, keepingLogs, func(cronJob *batchv1.CronJob) { cronJob.Spec.JobTemplate.Spec.ActiveDeadlineSeconds = new(int64(600)) })
	r.runUntil("09:01")
	r.showPod(running, corev1.ContainerState{})
	r.runUntil("09:09:50")
	equal(t, "the reads", r.node.logReads, 0)
	r.runUntil("09:10")
	r.removePod()
	r.EditJob(r.Jobs()[0], func(job *batchv1.Job) {
		job.Status.Conditions = []batchv1.JobCondition{{
			Type: batchv1.JobFailed, Status: corev1.ConditionTrue, Reason: batchv1.JobReasonDeadlineExceeded, LastTransitionTime: metav1.NewTime(r.clock.Now()),
		}}
	})
	r.runUntil("09:11")
	equal(t, "the runs", r.storedRuns(), "[Failed/Timeout/as of 09:09:59]")
}

func TestAJobThatReplaceDeletesUnstartedIsAFailure(t *testing.T) {
	r := newRig(t, telling("ops"), plantest.Replace)
	r.runUntil("09:01")
	r.showPod(badImage, corev1.ContainerState{})
	r.runUntil("09:02")
	r.removePod()
	r.runUntil("10:01")
	r.showPod(running, corev1.ContainerState{})
	r.runUntil("11:01")
	// Someone deletes the third.
	r.showPod(badImage, corev1.ContainerState{})
	r.removeJobs()
	r.runUntil("11:10")
	equal(t, "the runs", r.storedRuns(), "[Failed/ImagePull/ Deleted// Deleted//]")
	if sent := r.receivers.take(); !slices.ContainsFunc(sent, func(m sending) bool {
		return m.When == v1alpha1.WhenFailed && m.Run.Cause.Reason == v1alpha1.CauseImagePull
	}) {
		t.Errorf("sent %+v", sent)
	}
}

func TestAJournalThatWaitsToReadALogHoldsNoWorker(t *testing.T) {
	r := newRig(t, keepingLogs)
	r.AddCronJob(&batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "other"}, Spec: batchv1.CronJobSpec{Schedule: "0 * * * *"}})
	r.fail("09:05")
	r.node.whileReading = func() {
		r.node.whileReading = nil
		// The rig has one turn, and one of these has it.
		for _, name := range []string{"report", "other"} {
			if next := r.observer.Sync(t.Context(), queue.Key{Namespace: "shop", History: name}, queue.History); next.Item != nil {
				t.Errorf("%s asks for a worker at once", name)
			}
		}
		equal(t, "the reads at once", r.node.logReads, 1)
	}
	r.runUntil("09:05")
	equal(t, "the reads", r.node.logReads, 2)
}

func TestAStuckJobIsToldOfWithWhatItsEventsSay(t *testing.T) {
	r := newRig(t, telling("ops"))
	r.runUntil("09:01")
	r.showPod(creating, corev1.ContainerState{})
	r.node.events = []corev1.Event{{
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Name: r.node.pods[0].Name},
		Type:           corev1.EventTypeWarning, Reason: "FailedMount", Message: "no volume", LastTimestamp: metav1.NewTime(at("09:02")),
	}}
	r.hears("09:04:50")
	r.runUntil("09:30")
	want := v1alpha1.Cause{Reason: v1alpha1.CausePodPending, Container: "main", Message: "no volume"}
	if sent := r.receivers.take(); len(sent) != 1 || sent[0].When != v1alpha1.WhenStuck || sent[0].Run.Cause != want {
		t.Errorf("sent %+v", sent)
	}
}
