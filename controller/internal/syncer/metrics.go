package syncer

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/punctual-cron/punctual/controller/internal/plan"
)

// Metrics is a prometheus.Collector of the controller's own metrics.
type Metrics struct {
	skew, lateness prometheus.Histogram
	runs           prometheus.Counter
	misses         *prometheus.CounterVec
	droppedEvents  prometheus.Counter
	builtInWrites  prometheus.Counter
	// Panics counts the syncs that panicked.
	Panics prometheus.Counter
}

// NewMetrics returns unregistered metrics.
func NewMetrics() *Metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	m := &Metrics{
		skew: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "cronjob_controller_job_creation_skew_duration_seconds",
			Help:    "Time from when a slot was due until its Job was created, in the built-in controller's buckets.",
			Buckets: prometheus.ExponentialBuckets(1, 2, 10),
		}),
		lateness: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name:    "punctual_start_lateness_seconds",
			Help:    "Time from when a slot was due until its Job was created.",
			Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 15, 30, 60, 120, 300, 900, 3600},
		}),
		runs: counter("punctual_runs_total", "Jobs that were started for a slot."),
		misses: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "punctual_misses_total",
			Help: "Slots that got no Job, by reason.",
		}, []string{"reason"}),
		droppedEvents: counter("punctual_dropped_events_total", "Events that could not be sent."),
		builtInWrites: counter("punctual_builtin_controller_writes_total", "Sightings of the built-in CronJob controller at work beside this one."),
		Panics:        counter("punctual_sync_panics_total", "Syncs that panicked. Each is a bug."),
	}
	// A series that starts at zero lets rate() see the first miss.
	for _, reason := range plan.Reasons {
		m.misses.WithLabelValues(string(reason))
	}
	return m
}

func (m *Metrics) started(lateness time.Duration) {
	seconds := max(0, lateness.Seconds())
	m.runs.Inc()
	m.skew.Observe(seconds)
	m.lateness.Observe(seconds)
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(ch chan<- *prometheus.Desc) { prometheus.DescribeByCollect(m, ch) }

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(ch chan<- prometheus.Metric) {
	for _, c := range []prometheus.Collector{m.skew, m.lateness, m.runs, m.misses, m.droppedEvents, m.builtInWrites, m.Panics} {
		c.Collect(ch)
	}
}
