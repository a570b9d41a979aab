package syncer

import (
	"cmp"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/punctual-cron/punctual/controller/internal/plan"
)

var (
	leaderDesc = prometheus.NewDesc("punctual_leader",
		"1 while this process is in charge of the CronJobs, with or without an election.", nil, nil)
	nextDueDesc = cronJobDesc("punctual_cronjob_next_due_timestamp_seconds",
		"When the next slot is due, spread included. Absent if there is none, or while every slot is held.")
	lastSuccessDesc = cronJobDesc("punctual_cronjob_last_success_timestamp_seconds",
		"When a Job last succeeded. Absent until one has.")
	failuresDesc = cronJobDesc("punctual_cronjob_failures_in_a_row",
		"Jobs that have failed since the last success.")
	overdueDesc = cronJobDesc("punctual_cronjob_overdue_seconds",
		"How long ago the slot that is queued, blocked or refused was due. 0 if there is none, or while every slot is held.")
	oldestActiveDesc = cronJobDesc("punctual_cronjob_oldest_active_job_age_seconds",
		"Age of the oldest unfinished Job. Absent if there is none.")
	heldDesc = cronJobDesc("punctual_cronjob_held",
		"1 for the reason why the CronJob starts nothing at present. Absent if it is not held.", "reason")
)

func cronJobDesc(name, help string, more ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, append([]string{"cronjob", "namespace"}, more...), nil)
}

// Gauges is a prometheus.Collector of the present state. Each scrape plans
// afresh from the stored records and the Jobs, as a new leader would. So it
// needs nothing from the workers, and is right when they are far behind.
type Gauges struct {
	Syncer     *Syncer
	PerCronJob bool
	// InCharge keeps a standby from repeating the leader's series.
	InCharge atomic.Bool
}

// Describe implements prometheus.Collector.
func (g *Gauges) Describe(ch chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{leaderDesc, nextDueDesc, lastSuccessDesc, failuresDesc, overdueDesc, oldestActiveDesc, heldDesc} {
		ch <- desc
	}
}

// Collect implements prometheus.Collector.
func (g *Gauges) Collect(ch chan<- prometheus.Metric) {
	if !g.InCharge.Load() {
		ch <- &sample{desc: leaderDesc, value: 0}
		return
	}
	ch <- &sample{desc: leaderDesc, value: 1}
	if g.PerCronJob {
		for _, cronJob := range g.Syncer.table.newestByName() {
			g.collectCronJob(ch, cronJob)
		}
	}
}

func (g *Gauges) collectCronJob(ch chan<- prometheus.Metric, cronJob *CronJob) {
	// A plan that panics must not take every other series with it. The sync meets
	// the same panic, and counts and logs it.
	defer func() { _ = recover() }()

	s := g.Syncer
	snap, ok := s.table.snapshot(cronJob.key)
	if !ok || snap.foreign {
		return
	}
	now := s.Clock.Now()
	p := plan.Make(s.input(&snap), now)

	labels := []*dto.LabelPair{labelPair("cronjob", cronJob.Name), labelPair("namespace", cronJob.Namespace)}
	send := func(desc *prometheus.Desc, value float64) { ch <- &sample{desc, labels, value} }
	age := func(t time.Time) float64 { return max(0, now.Sub(t).Seconds()) }

	ledger := &p.Record.Ledger
	send(failuresDesc, float64(ledger.FailuresInARow))
	switch {
	case p.Start != nil:
		send(overdueDesc, age(p.Start.Due))
	case !p.HeldDue.IsZero():
		send(overdueDesc, age(p.HeldDue))
	default:
		send(overdueDesc, 0)
	}
	if t := ledger.NextRun; !t.IsZero() {
		send(nextDueDesc, float64(t.Unix()))
	}
	if t := p.Record.Status.LastSuccess; !t.IsZero() {
		send(lastSuccessDesc, float64(t.Unix()))
	}
	if job := plan.OldestActive(snap.jobs); job != nil {
		send(oldestActiveDesc, age(job.Created))
	}
	if reason := ledger.Hold.Reason; reason != "" {
		ch <- &sample{heldDesc, append(slices.Clip(labels), labelPair("reason", string(reason))), 1}
	}
}

// newestByName returns one CronJob for each name. A list can show a recreated
// CronJob before its forerunner is known to be gone, and a repeated series would
// fail the whole scrape.
func (t *table) newestByName() []*CronJob {
	t.mu.Lock()
	all := make([]*CronJob, 0, len(t.entries))
	for _, e := range t.entries {
		if e.cronJob != nil {
			all = append(all, e.cronJob)
		}
	}
	t.mu.Unlock()

	byName := func(a, b *CronJob) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Namespace, b.Namespace))
	}
	slices.SortFunc(all, func(a, b *CronJob) int { return cmp.Or(byName(a, b), b.Created.Compare(a.Created)) })
	return slices.CompactFunc(all, func(a, b *CronJob) bool { return byName(a, b) == 0 })
}

// sample lets a CronJob's series share their labels, which are sorted by name.
// A ConstMetric would copy them for each, and a scrape holds every series at once.
type sample struct {
	desc   *prometheus.Desc
	labels []*dto.LabelPair
	value  float64
}

func (s *sample) Desc() *prometheus.Desc { return s.desc }

func (s *sample) Write(out *dto.Metric) error {
	out.Label, out.Gauge = s.labels, &dto.Gauge{Value: &s.value}
	return nil
}

func labelPair(name, value string) *dto.LabelPair { return &dto.LabelPair{Name: &name, Value: &value} }
