package scheduler_test

import (
	"time"

	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/controller/internal/metrics"
	"github.com/punctual-cron/punctual/controller/internal/observer"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/scheduler"
	"github.com/punctual-cron/punctual/controller/internal/state"
	"github.com/punctual-cron/punctual/internal/runner"
)

type server interface {
	scheduler.API
	scheduler.PolicyAPI
	state.API
	state.PolicyAPI
}

// connection lets a test send later requests to another server.
type connection struct{ server }

// process is a controller without its queue and workers.
type process struct {
	to        connection
	table     *state.Table
	lister    state.Lister
	watcher   state.Watcher
	scheduler *scheduler.Scheduler
	counters  *metrics.Counters
	gauges    *metrics.Gauges
	enqueued  []queue.Key
}

func newProcess(api server, clk clock.PassiveClock, watched bool, options ...func(*scheduler.Config)) *process {
	p := &process{
		to: connection{api}, table: state.NewTable(runner.Scope{}, clk),
		counters: metrics.NewCounters(), gauges: &metrics.Gauges{Clock: clk, PerCronJob: true},
	}
	enqueue := func(key queue.Key) { p.enqueued = append(p.enqueued, key) }
	p.table.Wake = enqueue
	p.lister = state.Lister{Table: p.table, API: api, PolicyAPI: api, Watched: watched, Enqueue: enqueue}
	p.watcher = state.Watcher{Table: p.table, Enqueue: enqueue}
	config := scheduler.Config{
		Table: p.table, API: &p.to, PolicyAPI: api, Clock: clk, Counters: p.counters, Gauges: p.gauges, DefaultZone: time.UTC, Watched: watched,
		Observer: observer.New(observer.Config{Clock: clk, Counters: p.counters, Gauges: p.gauges, Enqueue: func(queue.Key) {}}),
	}
	for _, option := range options {
		option(&config)
	}
	p.scheduler = scheduler.New(config)
	return p
}
