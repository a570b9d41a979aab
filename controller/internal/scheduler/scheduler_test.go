package scheduler_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

// rig is a Scheduler in charge of one hourly CronJob, at its first slot. No watch
// event arrives unless a test delivers it.
type rig struct {
	*process
	t       *testing.T
	server  *model.Server
	clock   *clocktesting.FakePassiveClock
	cronJob *batchv1.CronJob
}

func newRig(t *testing.T) *rig {
	clk := clocktesting.NewFakePassiveClock(time.Date(2027, 1, 12, 8, 0, 0, 0, time.UTC))
	r := &rig{t: t, server: model.NewServer(clk), clock: clk}
	r.process = newProcess(r.server, clk, true)
	r.cronJob = r.server.AddCronJob(&batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "report"},
		Spec:       batchv1.CronJobSpec{Schedule: "@hourly", ConcurrencyPolicy: batchv1.ForbidConcurrent},
	})
	if err := r.lister.List(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.pass(time.Hour)
	return r
}

func (r *rig) pass(d time.Duration) { r.clock.SetTime(r.clock.Now().Add(d)) }

// settle does all the work that is due.
func (r *rig) settle() {
	r.t.Helper()
	for _, key := range r.table.Keys() {
		for syncs := 0; r.scheduler.Sync(r.t.Context(), key, queue.FirstLedger).Item != nil; syncs++ {
			if syncs == 20 {
				r.t.Fatal("the scheduler spins")
			}
		}
	}
}

func (r *rig) expect(jobs, active int, events string) {
	r.t.Helper()
	var reasons []string
	for _, event := range r.server.Events() {
		reasons = append(reasons, event.Reason)
	}
	gotJobs, gotActive, gotEvents := len(r.server.Jobs()), len(r.server.CronJobs()[0].Status.Active), strings.Join(reasons, " ")
	if gotJobs != jobs || gotActive != active || gotEvents != events {
		r.t.Errorf("got %d Jobs, %d active and %q; want %d, %d and %q", gotJobs, gotActive, gotEvents, jobs, active, events)
	}
}

func TestASyncDoesOnlyWhatItsPriorityAllows(t *testing.T) {
	r := newRig(t)
	for _, step := range []struct {
		priority, next queue.Priority
		jobs, active   int
	}{
		{queue.Evaluate, queue.Start, 0, 0},
		{queue.Start, queue.Record, 1, 0},
		{queue.Start, queue.Record, 1, 0},
		{queue.Record, queue.SendEvents, 1, 1},
		{queue.Prune, queue.SendEvents, 1, 1},
	} {
		if next := r.scheduler.Sync(t.Context(), r.table.Keys()[0], step.priority); next.Item == nil || next.Item.Priority != step.next {
			t.Fatalf("after priority %d: got %+v, want priority %d", step.priority, next.Item, step.next)
		}
		r.expect(step.jobs, step.active, "")
	}
}

// lostReplies does each create, and then reports a broken connection.
type lostReplies struct{ *model.Server }

func (l lostReplies) CreateJob(ctx context.Context, job *batchv1.Job, _ ...corev1.EnvVar) (*batchv1.Job, error) {
	_, _ = l.Server.CreateJob(ctx, job)
	return nil, io.ErrUnexpectedEOF
}

func TestACreateWhoseReplyIsLostCountsAsAStart(t *testing.T) {
	r := newRig(t)
	r.to.server = lostReplies{r.server}
	r.settle()
	r.expect(1, 1, "SuccessfulCreate")
}

func TestAJobThatNoWatchEverShowsCannotHoldSlotsForGood(t *testing.T) {
	r := newRig(t)
	r.settle()
	if err := r.server.RemoveJob(r.server.Jobs()[0]); err != nil {
		t.Fatal(err)
	}
	r.pass(time.Hour)
	r.settle()
	r.expect(1, 1, "SuccessfulCreate MissingJob SuccessfulCreate")
}

func TestAJobThatNoWatchHasShownIsReadBeforeItHoldsASlot(t *testing.T) {
	r := newRig(t)
	r.pass(time.Hour - 10*time.Second)
	r.settle()
	if err := r.server.RemoveJob(r.server.Jobs()[0]); err != nil {
		t.Fatal(err)
	}
	r.pass(10 * time.Second)
	r.settle()
	r.expect(1, 1, "SuccessfulCreate MissingJob SuccessfulCreate")
}

func TestAnUpdateWithANewUIDIsAnotherCronJob(t *testing.T) {
	r := newRig(t)
	r.server.RemoveCronJob(r.cronJob)
	again := r.cronJob.DeepCopy()
	again.CreationTimestamp = metav1.Time{}
	r.watcher.CronJobChanged(state.NewCronJob(r.cronJob), state.NewCronJob(r.server.AddCronJob(again)))
	r.settle()
	r.expect(0, 0, "")
	if keys := r.table.Keys(); len(keys) != 1 || keys[0].UID == r.cronJob.UID {
		t.Errorf("the keys are %v", keys)
	}
}

func TestStatusIsStoredWhenThereIsNoRoomForTheLedger(t *testing.T) {
	r := newRig(t)
	r.server.EditCronJob(r.cronJob, func(c *batchv1.CronJob) {
		c.Annotations = map[string]string{"full": strings.Repeat("x", 256<<10-10)}
	})
	r.settle()
	r.expect(1, 1, "FailedRecord SuccessfulCreate")
}

// noEvents loses every event.
type noEvents struct{ *model.Server }

func (noEvents) CreateEvent(context.Context, *corev1.Event) error { return io.ErrUnexpectedEOF }

func TestAWarningOutlastsAnOutage(t *testing.T) {
	r := newRig(t)
	r.pass(time.Hour)
	r.to.server = noEvents{r.server}
	r.settle()
	r.to.server = r.server
	r.pass(10 * time.Second)
	r.settle()
	r.expect(1, 1, "MissSchedule")
}

func TestOnlyAFreshWriteByTheBuiltInControllerIsASighting(t *testing.T) {
	for name, c := range map[string]struct {
		manager string
		age     time.Duration
		want    float64
	}{
		"just now":          {"kube-controller-manager", 0, 1},
		"on k3s":            {"k3s", 0, 1},
		"our own":           {"punctual", 0, 0},
		"before the switch": {"kube-controller-manager", 2 * time.Hour, 0},
		"a person":          {"kubectl", 0, 0},
	} {
		r := newRig(t)
		r.watcher.CronJobChanged(nil, state.NewCronJob(r.server.EditCronJob(r.cronJob, func(cronJob *batchv1.CronJob) {
			cronJob.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: c.manager, Subresource: "status", Time: &metav1.Time{Time: r.clock.Now().Add(-c.age)}}}
		})))
		r.settle()
		r.settle()
		registry := prometheus.NewRegistry()
		registry.MustRegister(r.counters.BuiltInWrites)
		families, err := registry.Gather()
		if err != nil {
			t.Fatal(err)
		}
		if got := families[0].GetMetric()[0].GetCounter().GetValue(); got != c.want {
			t.Errorf("%s: %v sightings, want %v", name, got, c.want)
		}
	}
}

func TestReplaceDoesNotStartASlotThatItsOwnWriteRecordedAsMissed(t *testing.T) {
	r := newRig(t)
	r.server.EditCronJob(r.cronJob, func(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent })
	if err := r.lister.List(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.scheduler.Sync(t.Context(), r.table.Keys()[0], queue.Start)
	first := r.server.Jobs()[0]

	// The write before the replacement meets a conflict, and so learns of this edit.
	r.pass(time.Hour)
	r.server.EditCronJob(r.cronJob, func(c *batchv1.CronJob) { c.Spec.Schedule = "@daily" })
	r.settle()
	if jobs := r.server.Jobs(); len(jobs) != 1 || jobs[0].UID != first.UID {
		t.Errorf("the first Job was replaced, for a slot that the edit removed: %v", jobs)
	}
}
