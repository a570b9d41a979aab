package controller

import (
	"cmp"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/clock"
)

// Options configures a Controller. The zero value is ready to use.
type Options struct {
	// Workers is how many CronJobs are synced at once, and so bounds the
	// requests in flight. The default is 64.
	Workers int
	// DefaultTimeZone applies to CronJobs that name none. The default is UTC.
	DefaultTimeZone *time.Location
	// FlushTimeout is how long Run goes on storing records that the next
	// controller could also rebuild from the Jobs, once its context has ended.
	// The default is 20 seconds.
	FlushTimeout time.Duration
	// Paused is asked before each sync and must not block. While it returns true
	// nothing is decided or written: use it when the clock cannot be trusted.
	Paused func() bool
	// PolicyClient reads CronJobPolicies and watches for their CRD, which need not
	// be installed. Without it, policies are ignored.
	PolicyClient dynamic.Interface
	// Registerer receives the controller's metrics. By default none does.
	Registerer prometheus.Registerer
	// NoPerCronJobMetrics leaves out the gauges that have a series for each CronJob.
	NoPerCronJobMetrics bool
	// Clock is the real one by default.
	Clock clock.WithTicker
}

func (o Options) withDefaults() (Options, error) {
	if o.Workers < 0 || o.FlushTimeout < 0 {
		return o, fmt.Errorf("options may not be negative: Workers is %d and FlushTimeout is %s", o.Workers, o.FlushTimeout)
	}
	o.Workers = cmp.Or(o.Workers, 64)
	o.DefaultTimeZone = cmp.Or(o.DefaultTimeZone, time.UTC)
	o.FlushTimeout = cmp.Or(o.FlushTimeout, irreplaceableFlushTimeout)
	if o.Paused == nil {
		o.Paused = func() bool { return false }
	}
	if o.Clock == nil {
		o.Clock = clock.RealClock{}
	}
	return o, nil
}
