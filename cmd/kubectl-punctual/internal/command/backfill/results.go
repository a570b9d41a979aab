package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/outcome"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/report"
	"github.com/punctual-cron/punctual/internal/when"
	"github.com/punctual-cron/punctual/internal/words"
)

// outcomeUnknown is that of a Job that is gone and has left no record.
const outcomeUnknown v1alpha1.Outcome = "Unknown"

// latestRuns has each slot's latest known Job, regular or manual, by the slot's Unix time.
// One that is unfinished has no outcome.
type latestRuns map[int64]latestRun

type latestRun struct {
	v1alpha1.Run
	// mayBeOutdated means that the slot may have had a later Job, which has left no record.
	mayBeOutdated bool
}

func (b *backfiller) readLatestRuns(ctx context.Context) (latestRuns, error) {
	now := b.env.Now()
	history := b.loader.Client.Histories().Of(ctx, b.view.CronJob.Name, b.view.CronJob, b.view.Jobs, now)
	if err := history.Unread; err != nil && !errors.Is(err, report.ErrNoHistoryCRD) {
		return nil, fmt.Errorf("reading the history: %w", err)
	}
	latest := latestRuns{}
	for _, run := range history.Runs {
		if run.Job != "" {
			// The history keeps failures longer than successes, and so may the Jobs' own limits.
			outlivedOthers := !run.End.After(history.DroppedThrough)
			latest[run.Slot.Unix()] = latestRun{run, outlivedOthers || b.progress.StartedAfter(b.view.CronJob.Name, &run)}
		}
	}
	for _, run := range slices.Backward(cronjob.Runs(b.view.Explain(now))) {
		if run.Outcome == cronjob.Unfinished {
			latest[run.Slot.Unix()] = latestRun{Run: v1alpha1.Run{Job: run.Job, Manual: run.Manual}}
		}
	}
	return latest, nil
}

// whyNoRetry returns the result of a slot that --retry-failed passes over, or "".
func (l latestRuns) whyNoRetry(slot time.Time) string {
	switch run, known := l[slot.Unix()]; {
	case !known:
		return resultNoRun
	case run.Outcome == "":
		return resultUnfinished
	case run.Outcome != v1alpha1.OutcomeFailed:
		return resultNotFailed
	case run.mayBeOutdated:
		return resultMayHaveSucceeded
	default:
		return ""
	}
}

// await gives an outcome to each slot that this backfill or an earlier one started, or that is still running.
func (b *backfiller) await(ctx context.Context, waiter *outcome.Waiter, reruns []rerun) error {
	var awaited []*rerun
	for i := range reruns {
		if r := &reruns[i]; r.Result == resultStarted || r.Result == resultAlreadyStarted || r.Result == resultUnfinished {
			awaited = append(awaited, r)
		}
	}
	if len(awaited) == 0 {
		return nil
	}
	bar := terminal.NewBar(b.env.Printer.ErrOut, len(awaited))
	defer bar.Clear()
	for done, r := range awaited {
		run := b.latest[r.Slot.Unix()].Run
		switch {
		case r.Job != "":
			run = v1alpha1.Run{Job: r.Job}
		case r.Result == resultAlreadyStarted && !run.Manual:
			// The regular Job says nothing of the backfill's.
			run = v1alpha1.Run{}
		}
		if needsJob := run.Outcome == "" || run.Outcome == v1alpha1.OutcomeFailed && run.Cause.Reason == ""; run.Job != "" && needsJob {
			var err error
			if run, err = waiter.Wait(ctx, run.Job, func(trouble v1alpha1.Cause) { bar.Show(done, waitingFor(run.Job, trouble)) }); err != nil {
				return err
			}
		}
		r.setOutcome(&run)
		bar.Clear()
		b.env.Printer.Progress(terminal.Wrap(when.Format(r.Slot, r.Slot.Location())+"  ", "Job "+run.Job+" "+outcome.Describe(&run)))
	}
	return nil
}

func waitingFor(job string, trouble v1alpha1.Cause) string {
	if trouble.Reason == "" {
		return "waiting for " + job
	}
	// A message changes with each try, and would give a pipe a line each time.
	trouble.Message = ""
	return job + ": " + plan.DescribeCause(trouble)
}

func (r *rerun) setOutcome(run *v1alpha1.Run) {
	r.Job, r.Outcome, r.Seconds = run.Job, run.Outcome, int64(run.Duration()/time.Second)
	switch run.Outcome {
	case "":
		r.Outcome = outcomeUnknown
	case v1alpha1.OutcomeFailed:
		r.Cause = run.Cause
	default:
	}
}

func countOutcomes(reruns []rerun) (succeeded, awaited int) {
	for _, r := range reruns {
		if r.Outcome != "" {
			awaited++
		}
		if r.Outcome == v1alpha1.OutcomeSucceeded {
			succeeded++
		}
	}
	return succeeded, awaited
}

func checkAllSucceeded(reruns []rerun) error {
	if succeeded, awaited := countOutcomes(reruns); succeeded < awaited {
		return fmt.Errorf("%d of %s did not succeed; --retry-failed reruns those that failed", awaited-succeeded, words.Count(awaited, "slot"))
	}
	return nil
}
