package shadow_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/metrics"
	"github.com/punctual-cron/punctual/controller/internal/observer"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/shadow"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/runner"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

func TestAShadowForgetsDeletedJobsThatStatusNeverShows(t *testing.T) {
	clock, ignore := clocktesting.NewFakePassiveClock(at("09:05")), func(queue.Key) {}
	server, table := model.NewServer(clock), state.NewTable(runner.Scope{Mode: runner.Shadow}, clock)
	cronJob := server.AddCronJob(newScene(t, everyHour, "08:30").cronJob)
	if err := (state.Lister{Table: table, API: server, Watched: true, Enqueue: ignore}).List(t.Context()); err != nil {
		t.Fatal(err)
	}
	job := succeed(scheduledJob("09:00"), "09:01")
	job.Namespace, job.OwnerReferences = cronJob.Namespace, []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))}
	state.Watcher{Table: table, Enqueue: ignore}.JobDeleted(state.NewJob(job))

	key := table.Keys()[0]
	before, _ := table.Snapshot(key)
	shadow.New(table, observer.New(observer.Config{Clock: clock, Counters: metrics.NewCounters(), Gauges: &metrics.Gauges{}, Enqueue: func(queue.Key) {}}), clock, klog.Logger{}, time.UTC).Sync(t.Context(), key, queue.Evaluate)
	if after, _ := table.Snapshot(key); len(before.Jobs) != 1 || len(after.Jobs) != 0 {
		t.Errorf("%d Jobs are kept before the comparison and %d after it, want 1 and 0", len(before.Jobs), len(after.Jobs))
	}
}

// runnerSpy keeps who the last input said runs the CronJob.
type runnerSpy struct {
	shadow.Observer
	runner runner.Runner
}

func (s *runnerSpy) See(in *plan.Input, _ *plan.Plan) time.Time {
	s.runner = in.Runner
	return time.Time{}
}

func TestAShadowLeavesTheHistoryToAPunctualThatWritesTheLedger(t *testing.T) {
	clock, spy := clocktesting.NewFakePassiveClock(at("11:05")), &runnerSpy{}
	server, table := model.NewServer(clock), state.NewTable(runner.Scope{Mode: runner.Shadow}, clock)
	cronJob := server.AddCronJob(newScene(t, everyHour, "08:30").cronJob)
	s := shadow.New(table, spy, clock, klog.Logger{}, time.UTC)
	for _, step := range []struct {
		name                string
		revision            int64
		inLedger, lastStart string
		want                runner.Runner
	}{
		{"a ledger from before the shadow", 1, "09:00", "09:00", runner.BuiltIn},
		{"Punctual starts a slot", 2, "10:00", "10:00", runner.OtherPunctual},
		{"the built-in controller starts one", 2, "10:00", "11:00", runner.BuiltIn},
	} {
		ledger, err := (&v1alpha1.Ledger{UID: cronJob.UID, Revision: step.revision, LatestSlot: at(step.inLedger)}).Encode()
		if err != nil {
			t.Fatal(err)
		}
		server.EditCronJob(cronJob, func(c *batchv1.CronJob) {
			c.Annotations, c.Status.LastScheduleTime = map[string]string{v1alpha1.LedgerAnnotation: ledger}, new(metav1.NewTime(at(step.lastStart)))
		})
		if err := (state.Lister{Table: table, API: server, Enqueue: func(queue.Key) {}}).List(t.Context()); err != nil {
			t.Fatal(err)
		}
		if s.Sync(t.Context(), table.Keys()[0], queue.Evaluate); spy.runner != step.want {
			t.Errorf("%s: the runner is %d, want %d", step.name, spy.runner, step.want)
		}
	}
}
