package scheduler

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/history"
	"github.com/punctual-cron/punctual/controller/internal/metrics"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/plan"
)

// runMemory is what this process has done about a CronJob's runs, and its ledger does not show yet.
type runMemory struct {
	inspections map[types.UID]plan.Inspection
	filed       []v1alpha1.Run

	inspectRetry, fileRetry backoff
}

func (m *runMemory) setInspection(job types.UID, found plan.Inspection) {
	if m.inspections == nil {
		m.inspections = map[types.UID]plan.Inspection{}
	}
	m.inspections[job] = found
}

// forget drops what no later plan can need.
func (m *runMemory) forget(e *evaluation) {
	maps.DeleteFunc(m.inspections, func(uid types.UID, _ plan.Inspection) bool {
		return !slices.ContainsFunc(e.known.Jobs, func(job plan.Job) bool { return job.UID == uid && job.Outcome != plan.Succeeded })
	})
	if len(m.inspections) == 0 {
		m.inspections = nil
	}
	if !e.known.Records.NeedsWrite() {
		m.filed = nil
	}
}

// filer moves runs from the ledger to the history.
type filer struct {
	store  *history.Store
	clock  clock.PassiveClock
	logger klog.Logger

	// last has, for each key, the lastRuns that its ledger holds.
	last sync.Map
}

// lastRuns would go with the ledger if their CronJob were deleted.
type lastRuns struct {
	cronJob string
	runs    []v1alpha1.Run
}

func (f *filer) remember(e *evaluation) {
	if runs := e.plan.Record.Ledger.Runs; len(runs) > 0 && e.known.Runner.IsPunctual() {
		f.last.Store(e.known.CronJob.Key(), lastRuns{cronJob: e.cronJob().Name, runs: runs})
	} else {
		f.last.Delete(e.known.CronJob.Key())
	}
}

// fileLast makes one attempt for a CronJob that is gone. It returns false if there is nothing to file.
func (f *filer) fileLast(ctx context.Context, key queue.Key, priority queue.Priority) (queue.Next, bool) {
	stored, found := f.last.Load(key)
	if !found {
		return queue.Next{}, false
	}
	if priority < queue.History {
		return queue.Next{Item: &queue.Item{Priority: queue.History, Since: f.clock.Now()}}, true
	}
	f.last.Delete(key)
	ctx, cancel := context.WithTimeout(ctx, syncTimeout)
	defer cancel()
	last := stored.(lastRuns)
	if err := f.store.File(ctx, key.Namespace, last.cronJob, last.runs); err != nil {
		f.logger.V(2).Info("Could not write the history of a deleted CronJob", "cronJob", klog.KRef(key.Namespace, last.cronJob), "err", err)
	}
	return queue.Next{}, true
}

// file leaves it to the next plan to take the runs out of the ledger.
func (f *filer) file(ctx context.Context, e *evaluation) {
	m, runs := &e.memory.runs, e.plan.File.Runs
	err := f.store.File(ctx, e.cronJob().Namespace, e.cronJob().Name, runs)
	if err == nil {
		m.filed = runs
		m.fileRetry.reset()
		return
	}
	f.logger.V(2).Info("Could not write the history", "cronJob", e.logRef(), "err", err)
	m.fileRetry.fail(f.clock.Now())
	if m.fileRetry.failures == failuresBeforeWarning {
		e.memory.outbox.Add(plan.Warning(plan.EventFailedRecord, "Could not write the CronJobHistory, and will keep trying: "+err.Error()).About("history"))
	}
}

// reportRuns gives each run that has ended its metrics and its line in the log.
func reportRuns(e *evaluation, counters *metrics.Counters, logger klog.Logger) {
	for i := range e.plan.Ended {
		run := &e.plan.Ended[i]
		counters.CountEnd(run)
		logger.Info("A run ended", "cronJob", e.logRef(), "job", run.Job, "outcome", run.Outcome, "slot", stampOrEmpty(run.Slot.Time),
			"start", stampOrEmpty(run.Start.Time), "seconds", int64(run.Duration().Seconds()), "manual", run.Manual,
			"cause", run.Cause.Reason, "exitCode", run.Cause.ExitCode)
	}
	counters.LostRuns.Add(float64(e.plan.LostRuns))
	counters.LostNotices.Add(float64(e.plan.LostNotices))
}

func stampOrEmpty(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return plan.Stamp(t)
}
