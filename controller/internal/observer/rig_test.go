package observer_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/metrics"
	"github.com/punctual-cron/punctual/controller/internal/notify"
	"github.com/punctual-cron/punctual/controller/internal/observer"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/scheduler"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/plan/plantest"
	"github.com/punctual-cron/punctual/internal/runner"
	"github.com/punctual-cron/punctual/internal/testing/invariant"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

type spec = v1alpha1.CronJobPolicySpec

var (
	at, short = plantest.At, plantest.Short
	diskFull  = v1alpha1.Cause{Reason: v1alpha1.CauseExitCode, Container: "main", ExitCode: 3, Message: "disk full: password hunter2"}
	errDenied = apierrors.NewForbidden(v1alpha1.HistoryResource.GroupResource(), "report", errors.New("no right"))
)

// rig is a scheduler and an observer on the model API server, with one CronJob. It is hourly, and was made at 08:30.
type rig struct {
	*model.Server
	t       *testing.T
	clock   *clocktesting.FakePassiveClock
	cronJob *batchv1.CronJob

	// These outlast a restart, or apply from the next.
	receivers           receivers
	noRuns              bool
	selector            labels.Selector
	mode                runner.Mode
	historyErr, podsErr error
	historyWrites       int
	node                node

	*process
}

type process struct {
	table     *state.Table
	lister    state.Lister
	watcher   state.Watcher
	watched   int
	scheduler *scheduler.Scheduler
	observer  *observer.Observer
	store     *observer.Store
	counters  *metrics.Counters
	gauges    *metrics.Gauges
	queued    []queue.Key
	timers    map[queue.Key]time.Time
}

func newRig(t *testing.T, policy spec, options ...plantest.Option) *rig {
	return newRigIn(t, runner.Replace, policy, options...)
}

func newRigIn(t *testing.T, mode runner.Mode, policy spec, options ...plantest.Option) *rig {
	r := &rig{t: t, mode: mode, clock: clocktesting.NewFakePassiveClock(at("08:30"))}
	r.Server = model.NewServer(r.clock)
	r.govern(policy)
	r.create(options...)
	r.crash()
	r.runUntil("08:30")
	return r
}

func (r *rig) create(options ...plantest.Option) {
	cronJob := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "report"}, Spec: batchv1.CronJobSpec{Schedule: "0 * * * *"}}
	for _, option := range options {
		option(cronJob)
	}
	r.cronJob = r.AddCronJob(cronJob)
}

func (r *rig) govern(policy spec) {
	policy.Selector = &v1alpha1.Selector{}
	r.SetPolicy(&v1alpha1.CronJobPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "all"}, Spec: policy})
}

func telling(receivers ...string) (policy spec) {
	for _, receiver := range receivers {
		policy.Notify = append(policy.Notify, v1alpha1.Notification{Receiver: receiver})
	}
	return policy
}

// crash leaves no process. The next runUntil starts one.
func (r *rig) crash() { r.process, r.receivers.waiting = nil, nil }

func (r *rig) stop() {
	for _, key := range r.table.Keys() {
		r.scheduler.Flush(r.t.Context(), key, false)
	}
	for _, key := range r.observer.Keys() {
		r.observer.Flush(r.t.Context(), key, false)
	}
	r.crash()
}

func (r *rig) start() {
	p := &process{
		table: state.NewTable(runner.Scope{Mode: r.mode, Selector: r.selector}, r.clock), counters: metrics.NewCounters(), timers: map[queue.Key]time.Time{},
		watched: len(r.Changes()), store: observer.NewStore(r, r.clock, logr.Discard()),
	}
	p.gauges = &metrics.Gauges{Clock: r.clock, PerCronJob: true}
	p.gauges.InCharge.Store(true)
	enqueue := func(key queue.Key) { p.queued = append(p.queued, key) }
	p.lister = state.Lister{Table: p.table, API: r, PolicyAPI: r, Watched: true, Enqueue: enqueue}
	p.watcher = state.Watcher{Table: p.table, Enqueue: enqueue}
	p.observer = observer.New(observer.Config{
		Store: p.store, KeepRuns: !r.noRuns, Pods: r, Notifier: &r.receivers, Clock: r.clock, Counters: p.counters, Gauges: p.gauges, Enqueue: enqueue,
	})
	p.scheduler = scheduler.New(scheduler.Config{
		Table: p.table, API: r, PolicyAPI: r, Clock: r.clock, Counters: p.counters, Gauges: p.gauges, DefaultZone: time.UTC,
		Watched: true, Observer: p.observer, Receivers: &r.receivers,
	})
	for _, job := range r.Jobs() {
		p.watcher.JobChanged(nil, state.NewJob(job))
	}
	r.process = p
}

// runUntil follows the timers up to a time, and two seconds more. A new process begins at that time.
func (r *rig) runUntil(when string) {
	r.t.Helper()
	end := plan.Latest(at(when), r.clock.Now())
	if r.process == nil {
		r.clock.SetTime(end)
		r.start()
	}
	r.watch()
	if err := r.lister.List(r.t.Context()); err != nil {
		r.t.Fatal(err)
	}
	_ = r.store.Probe(r.t.Context())
	r.queued = slices.Concat(r.queued, r.table.Keys(), r.observer.Keys())
	for end = end.Add(2 * time.Second); ; {
		r.drain()
		next := plan.Earliest(slices.Collect(maps.Values(r.timers))...)
		if next.IsZero() || next.After(end) {
			r.clock.SetTime(end)
			return
		}
		r.clock.SetTime(plan.Latest(next, r.clock.Now()))
		// Of timers that are due together the scheduler's come first, so that each run of a test is the same.
		for _, key := range slices.SortedFunc(maps.Keys(r.timers), func(a, b queue.Key) int { return cmp.Compare(a.History, b.History) }) {
			if !r.timers[key].After(next) {
				r.queued = append(r.queued, key)
			}
		}
	}
}

func (r *rig) drain() {
	r.t.Helper()
	for range 20_000 {
		r.ExpireJobs()
		r.watch()
		r.receivers.deliver()
		if len(r.queued) == 0 {
			return
		}
		key := r.queued[0]
		r.queued = slices.DeleteFunc(r.queued, func(other queue.Key) bool { return other == key })
		sync := r.scheduler.Sync
		if key.History != "" {
			sync = r.observer.Sync
		}
		next := sync(r.t.Context(), key, queue.History)
		if delete(r.timers, key); !next.WakeAt.IsZero() {
			r.timers[key] = next.WakeAt
		}
		if next.Item != nil {
			r.queued = append(r.queued, key)
		}
	}
	r.t.Fatal("the work never ends")
}

func (r *rig) watch() {
	for changes := r.Changes(); r.watched < len(changes); r.watched++ {
		switch change := &changes[r.watched]; {
		case change.Job != nil && change.Kind == invariant.Deleted:
			r.watcher.JobDeleted(state.NewJob(change.Job))
		case change.Job != nil:
			r.watcher.JobChanged(nil, state.NewJob(change.Job))
		case change.CronJob != nil && change.Kind == invariant.Deleted:
			r.watcher.CronJobDeleted(state.NewCronJob(change.CronJob))
		case change.CronJob != nil:
			r.watcher.CronJobChanged(nil, state.NewCronJob(change.CronJob))
		}
	}
}

// end has the process, if there is one, run until a time. It then ends all unfinished Jobs.
func (r *rig) end(when string, outcome batchv1.JobConditionType) {
	r.t.Helper()
	if before := at(when).Add(-2 * time.Second); r.process != nil && before.After(r.clock.Now()) {
		r.runUntil(short(before))
	}
	r.clock.SetTime(plan.Latest(at(when), r.clock.Now()))
	for _, job := range r.Jobs() {
		if len(job.Status.Conditions) == 0 {
			r.EndJob(job, outcome)
		}
	}
}

func (r *rig) succeed(when string) { r.end(when, batchv1.JobComplete) }
func (r *rig) fail(when string)    { r.end(when, batchv1.JobFailed) }

func (r *rig) addManualJobs(count int, ttl *int32) {
	r.t.Helper()
	for range count {
		job := &batchv1.Job{Spec: batchv1.JobSpec{TTLSecondsAfterFinished: ttl}, ObjectMeta: metav1.ObjectMeta{
			Namespace: "shop", Name: fmt.Sprint("manual-", len(r.Changes())),
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(r.cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
		}}
		if _, err := r.AddJob(job); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) removeJobs() {
	for _, job := range r.Jobs() {
		_ = r.RemoveJob(job) // it has just been listed
	}
}

func (r *rig) ListPods(context.Context, string, types.UID) ([]corev1.Pod, error) {
	if r.podsErr != nil {
		return nil, r.podsErr
	}
	if r.node.scripted {
		return r.node.pods, nil
	}
	exited := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: diskFull.ExitCode, Message: diskFull.Message}}
	return []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "pod"}, Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{Name: diskFull.Container, State: exited}}}}}, nil
}

func (r *rig) GetHistory(ctx context.Context, namespace, name string) (*v1alpha1.CronJobHistory, error) {
	if r.historyErr != nil {
		return nil, r.historyErr
	}
	return r.Server.GetHistory(ctx, namespace, name)
}

func (r *rig) PutHistory(ctx context.Context, h *v1alpha1.CronJobHistory) error {
	r.historyWrites++
	if r.historyErr != nil {
		return r.historyErr
	}
	return r.Server.PutHistory(ctx, h)
}

func (r *rig) ListHistories(ctx context.Context, limit int64, each func(*metav1.ObjectMeta)) error {
	return cmp.Or(r.historyErr, r.Server.ListHistories(ctx, limit, each))
}

// history is empty if there is none.
func (r *rig) history() *v1alpha1.CronJobHistory {
	h, err := r.Server.GetHistory(r.t.Context(), "shop", "report")
	if err != nil {
		return &v1alpha1.CronJobHistory{}
	}
	return h
}

// replaceHistory deletes it, given nil.
func (r *rig) replaceHistory(h *v1alpha1.CronJobHistory) {
	r.t.Helper()
	_ = r.DeleteHistory(r.t.Context(), &metav1.ObjectMeta{Namespace: "shop", Name: "report"}) // there may be none
	if h == nil {
		return
	}
	h.ObjectMeta = metav1.ObjectMeta{Namespace: "shop", Name: "report"}
	if err := r.Server.PutHistory(r.t.Context(), h); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) ledger() v1alpha1.Ledger { return plan.NewCronJob(r.CronJobs()[0]).Stored.Ledger }

func describe(run *v1alpha1.Run) string {
	switch {
	case run.Manual:
		return "manual"
	case run.Job != "" && !run.Slot.IsZero():
		return short(run.Slot.Time)
	default:
		return "at " + short(run.End.Time)
	}
}

// recorded expects each run as its outcome and slot, and then each gap.
func (r *rig) recorded(want ...string) {
	r.t.Helper()
	var got []string
	h := r.history()
	for _, run := range h.Runs {
		got = append(got, fmt.Sprint(run.Outcome, " ", describe(&run)))
	}
	for _, gap := range h.Gaps {
		got = append(got, fmt.Sprint(gap.Reason, " ", short(gap.From.Time), " to ", short(gap.Until.Time)))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("at %s the history has\n     %q\nwant %q", short(r.clock.Now()), got, want)
	}
}

func (r *rig) totals() (sum v1alpha1.Day) {
	for _, day := range r.history().Days {
		sum.Succeeded, sum.Failed, sum.Missed = sum.Succeeded+day.Succeeded, sum.Failed+day.Failed, sum.Missed+day.Missed
	}
	return sum
}

// hears runs until a time, and expects each delivery since the last call as its receiver, its kind and its run.
func (r *rig) hears(when string, want ...string) {
	r.t.Helper()
	r.runUntil(when)
	var got []string
	for _, sent := range r.receivers.take() {
		what := describe(&sent.Run)
		switch {
		case sent.Reminder:
			what = fmt.Sprintf("still, with %d failed and %d missed since %s", sent.Tally.Failed, sent.Tally.Missed, short(sent.Tally.Since.Time))
		case sent.When == v1alpha1.WhenStopped:
			what = sent.Run.Cause.Reason
		}
		got = append(got, fmt.Sprint(sent.receiver, " ", sent.When, " ", what))
	}
	if !slices.Equal(got, want) {
		r.t.Errorf("at %s:\n got %q\nwant %q", when, got, want)
	}
}

func valueOf(counter prometheus.Counter) float64 {
	var metric dto.Metric
	_ = counter.Write(&metric) // a counter never fails
	return metric.GetCounter().GetValue()
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// receivers has any name. The one called pings takes pings, and chat is for people.
type receivers struct {
	// Each of these names one: that does not answer, whose queue is full, or that the file lacks.
	down, full, unknown string
	waiting, delivered  []sending
}

type sending struct {
	notify.Message
	receiver string
	done     func()
}

func (rs *receivers) Check(receiver, _ string) (notify.Traits, error) {
	if receiver == rs.unknown {
		return notify.Traits{}, errors.New("there is no such receiver")
	}
	return notify.Traits{Audience: map[string]notify.Audience{"pings": notify.Checks, "chat": notify.People}[receiver]}, nil
}

func (rs *receivers) Send(receiver string, message notify.Message, done func()) bool {
	if receiver == rs.full {
		return false
	}
	rs.waiting = append(rs.waiting, sending{message, receiver, done})
	return true
}

func (rs *receivers) deliver() {
	waiting := rs.waiting
	rs.waiting = nil
	for _, s := range waiting {
		if s.receiver == rs.down {
			rs.waiting = append(rs.waiting, s)
			continue
		}
		rs.delivered = append(rs.delivered, s)
		s.done()
	}
}

func (rs *receivers) take() (delivered []sending) {
	delivered, rs.delivered = rs.delivered, nil
	return delivered
}
