package scheduler_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/testing/model"
	"github.com/punctual-cron/punctual/schedule"
)

// gaugeRig has one hourly CronJob, made a minute before its first slot.
type gaugeRig struct {
	testing.TB
	*process
	clock   *clocktesting.FakeClock
	server  *model.Server
	cronJob *batchv1.CronJob
	slot    time.Time
}

type gaugeValues map[string]float64

func newGaugeRig(tb testing.TB) *gaugeRig {
	r := &gaugeRig{TB: tb, slot: time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)}
	r.clock = clocktesting.NewFakeClock(r.slot.Add(-time.Minute))
	r.server = model.NewServer(r.clock)
	r.process = newProcess(r.server, r.clock, false)
	r.gauges.InCharge.Store(true)
	r.cronJob = r.add("report")
	r.sync()
	return r
}

func (r *gaugeRig) add(name string) *batchv1.CronJob {
	return r.server.AddCronJob(&batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name},
		Spec:       batchv1.CronJobSpec{Schedule: "0 * * * *", ConcurrencyPolicy: batchv1.ForbidConcurrent},
	})
}

func (r *gaugeRig) list() {
	if err := r.lister.List(r.Context()); err != nil {
		r.Fatal(err)
	}
}

func (r *gaugeRig) sync() {
	r.list()
	for _, key := range r.table.Keys() {
		for more := true; more; {
			more = r.scheduler.Sync(r.Context(), key, queue.FirstLedger).Item != nil
		}
	}
}

// evaluate plans for every key, deleted ones too, and makes no request.
func (r *gaugeRig) evaluate() {
	for _, key := range append(r.table.Keys(), r.enqueued...) {
		r.scheduler.Sync(r.Context(), key, queue.Evaluate)
	}
}

func (r *gaugeRig) at(sinceSlot time.Duration) { r.clock.SetTime(r.slot.Add(sinceSlot)) }

func (r *gaugeRig) unix(sinceSlot time.Duration) float64 {
	return float64(r.slot.Add(sinceSlot).Unix())
}

// scrape shortens the names: the first word after the prefix and any "last", or else the hold's reason.
func (r *gaugeRig) scrape() gaugeValues {
	r.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(r.gauges)
	families, err := registry.Gather()
	problems, lintErr := promlint.NewWithMetricFamilies(families).Lint()
	if err := errors.Join(err, lintErr); err != nil || len(problems) > 0 {
		r.Fatal(err, problems)
	}
	values := gaugeValues{}
	for _, family := range families {
		name := family.GetName()
		for _, prefix := range []string{"punctual_", "cronjob_", "last_"} {
			name = strings.TrimPrefix(name, prefix)
		}
		name, _, _ = strings.Cut(name, "_")
		for _, metric := range family.Metric {
			if name == "held" {
				name = metric.Label[2].GetValue()
			}
			values[name] = metric.Gauge.GetValue()
		}
	}
	return values
}

func (r *gaugeRig) expect(want gaugeValues) {
	r.Helper()
	want["leader"] = 1
	if got := r.scrape(); !maps.Equal(got, want) {
		r.Errorf("got %v, want %v", got, want)
	}
}

func TestGaugesFollowASlotFromTheQueueToItsOutcome(t *testing.T) {
	r := newGaugeRig(t)
	r.expect(gaugeValues{"failures": 0, "overdue": 0, "next": r.unix(0)})

	r.at(7 * time.Second) // no worker has looked yet
	r.expect(gaugeValues{"failures": 0, "overdue": 7, "next": r.unix(0)})
	r.evaluate()
	r.expect(gaugeValues{"failures": 0, "overdue": 7, "next": r.unix(time.Hour)})

	r.scheduler.Sync(t.Context(), r.table.Keys()[0], queue.Start) // the record is not stored yet
	r.at(10 * time.Second)
	r.expect(gaugeValues{"failures": 0, "overdue": 0, "next": r.unix(time.Hour), "oldest": 3})

	r.server.EndJob(r.server.Jobs()[0], batchv1.JobFailed)
	r.sync()
	r.expect(gaugeValues{"failures": 1, "overdue": 0, "next": r.unix(time.Hour), "failure": r.unix(10 * time.Second)})

	r.at(time.Hour)
	r.sync()
	r.server.EndJob(r.server.Jobs()[1], batchv1.JobComplete)
	r.list()
	r.evaluate()
	r.expect(gaugeValues{"failures": 0, "overdue": 0, "next": r.unix(2 * time.Hour), "failure": r.unix(10 * time.Second), "success": r.unix(time.Hour)})
}

func TestGaugesCountABlockedSlotFromItsSpreadDueTime(t *testing.T) {
	r := newGaugeRig(t)
	r.server.SetPolicy(&v1alpha1.CronJobPolicy{
		ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "spread"},
		Spec:       v1alpha1.CronJobPolicySpec{CronJobNames: []string{"report"}, Spread: &metav1.Duration{Duration: 30 * time.Minute}},
	})
	delay := schedule.Spread("shop/report", 30*time.Minute)
	r.at(delay)
	r.sync()
	r.at(time.Hour + delay + 5*time.Second)
	r.list()
	r.evaluate()
	r.expect(gaugeValues{"failures": 0, "overdue": 5, "next": r.unix(2*time.Hour + delay), "oldest": 3605, "Blocked": 1})
}

func TestGaugesShowARefusedSlotUntilTheCronJobIsSuspended(t *testing.T) {
	r := newGaugeRig(t)
	r.to.server = quotaFull{r.server}
	r.at(0)
	r.sync()
	r.at(time.Minute)
	r.expect(gaugeValues{"failures": 0, "overdue": 60, "next": r.unix(time.Hour), "Refused": 1})

	r.server.EditCronJob(r.cronJob, func(c *batchv1.CronJob) { c.Spec.Suspend = new(true) })
	r.list()
	r.evaluate()
	r.expect(gaugeValues{"failures": 0, "overdue": 0, "Suspended": 1})
}

type quotaFull struct{ *model.Server }

func (quotaFull) CreateJob(context.Context, *batchv1.Job, ...corev1.EnvVar) (*batchv1.Job, error) {
	return nil, apierrors.NewForbidden(batchv1.Resource("jobs"), "report", errors.New("exceeded quota"))
}

func TestGaugesShowOnlyTheNewerOfTwoNamesakesAndVanishWithIt(t *testing.T) {
	r := newGaugeRig(t)
	r.server.RemoveCronJob(r.cronJob)
	r.at(time.Minute)
	again := r.add("report")
	r.watcher.CronJobChanged(nil, state.NewCronJob(again))
	r.evaluate()
	r.expect(gaugeValues{"failures": 0, "overdue": 0, "next": r.unix(time.Hour)})

	r.server.RemoveCronJob(again)
	r.list()
	r.evaluate()
	r.expect(gaugeValues{})
}

func TestGaugesForEachCronJobNeedTheLeadAndTheOption(t *testing.T) {
	r := newGaugeRig(t)
	r.gauges.PerCronJob = false
	r.expect(gaugeValues{})

	r.gauges.PerCronJob = true
	r.gauges.InCharge.Store(false)
	if got := r.scrape(); !maps.Equal(got, gaugeValues{"leader": 0}) {
		t.Errorf("a standby shows %v", got)
	}
}

func BenchmarkGaugesOf5000CronJobs(b *testing.B) {
	r := newGaugeRig(b)
	for i := range 4999 {
		r.add(fmt.Sprint("report-", i))
	}
	r.at(0)
	r.sync()
	registry := prometheus.NewRegistry()
	registry.MustRegister(r.gauges)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := registry.Gather(); err != nil {
			b.Fatal(err)
		}
	}
}
