package sim

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/notify"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
)

// filedWithin is how long a run may wait for its history.
const filedWithin = 5 * time.Minute

// notifier is one replica's queue of notifications, which a crash loses.
type notifier struct {
	w      *world
	queued []queuedMessage
}

type queuedMessage struct {
	message notify.Message
	done    func()
}

func (n *notifier) Check(string, string) (notify.Traits, error) { return notify.Traits{}, nil }

func (n *notifier) Send(_ string, message notify.Message, done func()) bool {
	if !n.w.calm && n.w.chance(0.05) {
		n.w.injected["notification refused"]++
		return false
	}
	n.queued = append(n.queued, queuedMessage{message, done})
	return true
}

// deliverOne reports whether there was a message.
func (n *notifier) deliverOne() bool {
	if len(n.queued) == 0 {
		return false
	}
	next := n.queued[0]
	n.queued = n.queued[1:]
	if run := next.message.Run; next.message.When == v1alpha1.WhenFailed {
		n.w.server.Mark(invariant.Change{Kind: invariant.FailureSent, Target: types.NamespacedName{Namespace: namespaceOf(run.Job), Name: run.Job}})
		if run.Cause.Reason == "" {
			n.w.fail(invariant.RuleSent, run.Job+" was sent with no cause")
		}
	}
	next.done()
	return true
}

func (w *world) drawRunSettings(spec *v1alpha1.CronJobPolicySpec) {
	spec.Notify = []v1alpha1.Notification{{Receiver: "ops"}}
	spec.StartTimeout = pick(w, []*metav1.Duration{nil, {Duration: 40 * time.Second}})
	spec.ExpectSuccessWithin = pick(w, []*metav1.Duration{nil, {Duration: 3 * time.Minute}})
}

// runJobController gives each new Job a Pod, which may be stuck, and fails the Jobs that startTimeout has ended.
func (w *world) runJobController() {
	if !w.followsRuns {
		return
	}
	for _, job := range w.server.Jobs() {
		switch {
		case job.Status.StartTime == nil:
			state := corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
			if w.chance(0.3) {
				state = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff"}}
			}
			w.server.SetPods(job, corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "main", State: state}}}})
			w.setStartTime(job)
		case job.Spec.ActiveDeadlineSeconds != nil && *job.Spec.ActiveDeadlineSeconds < shortestTimeout && len(job.Status.Conditions) == 0 && job.DeletionTimestamp == nil:
			w.inject("Job ended by startTimeout")
			if pods, _ := w.server.ListPods(context.Background(), job.Namespace, job.UID); len(pods) > 0 && pods[0].Status.ContainerStatuses[0].State.Running != nil {
				w.fail(invariant.RuleTouch, job.Name+" was ended while it ran")
			}
			w.server.EndJob(job, batchv1.JobFailed)
		}
	}
}

func (n network) GetHistory(ctx context.Context, namespace, name string) (*v1alpha1.CronJobHistory, error) {
	n.w.requests++
	return call(n, "get", func() (*v1alpha1.CronJobHistory, error) { return n.w.server.GetHistory(ctx, namespace, name) })
}

func (n network) PutHistory(ctx context.Context, history *v1alpha1.CronJobHistory) error {
	n.w.requests++
	_, err := call(n, "history", func() (struct{}, error) { return struct{}{}, n.w.server.PutHistory(ctx, history) })
	return err
}

func (n network) ListHistories(ctx context.Context, limit int64, each func(*metav1.ObjectMeta)) error {
	return n.w.server.ListHistories(ctx, limit, each)
}

func (n network) DeleteHistory(ctx context.Context, history *metav1.ObjectMeta) error {
	return n.w.server.DeleteHistory(ctx, history)
}

// evictPod gives a Job a new Pod, which has yet to start.
func (w *world) evictPod() {
	job := w.anyJob()
	if job == nil || !w.followsRuns {
		return
	}
	w.inject("eviction")
	w.server.SetPods(job, corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: "main"}}}})
}
