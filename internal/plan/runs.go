package plan

import (
	"encoding/json"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/schedule"
)

const (
	// A run moves to the history from fileAfter to fileAfter+fileSpread after its end,
	// so that a burst of ends is no burst of writes and frequent runs move together.
	fileAfter  = 2 * time.Minute
	fileSpread = 150 * time.Second
	// deletedWaits is how long a watch may take to show that a deleted Job had finished after all.
	deletedWaits = time.Minute
	// fileAtOnceFrom is the number of runs that do not wait, well short of what the ledger holds.
	fileAtOnceFrom = 16
	// With these, the largest ledger can still be read back.
	maxRunsBytes    = 10 << 10
	maxNoticesBytes = 5 << 10
)

// RunID is part of the stored format: changing it would record runs twice.
func RunID(job types.UID) string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(job))
	return strconv.FormatUint(hash.Sum64(), 36)
}

// RunOf returns a Job as a run, with no cause. An unfinished one has no end or outcome.
func RunOf(job *Job) v1alpha1.Run {
	run := v1alpha1.Run{
		ID: RunID(job.UID), Job: job.Name, Manual: job.Manual,
		Slot: metav1.NewTime(job.Slot), Start: metav1.NewTime(job.Created), End: metav1.NewTime(job.Finished),
	}
	if slot := job.detail().namedSlot; job.Manual && slot.Year() > 1 && slot.Year() < 9999 {
		run.Slot.Time = slot
	}
	switch job.Outcome {
	case Succeeded:
		run.Outcome, run.Start.Time = v1alpha1.OutcomeSucceeded, job.Started
	case Failed:
		run.Outcome, run.Start.Time = v1alpha1.OutcomeFailed, job.Started
	case Unfinished:
	}
	return run
}

// RunOfMiss returns slots that got no Job as a run.
func RunOfMiss(miss v1alpha1.Miss) v1alpha1.Run {
	return v1alpha1.Run{
		Outcome: v1alpha1.OutcomeMissed, Slot: metav1.NewTime(miss.First), End: metav1.NewTime(miss.Last),
		Missed: miss.Count, Cause: v1alpha1.Cause{Reason: string(miss.Reason)},
	}
}

// followsRuns reports whether anything would be done with a run's cause.
func (in *Input) followsRuns() bool { return in.KeepsHistory || len(in.Settings().Notify) > 0 }

// enterRun puts a run in the ledger, on its way to the history.
func enterRun(in *Input, out *Plan, run v1alpha1.Run) {
	if run.Outcome != v1alpha1.OutcomeMissed && (!lacksCause(&run) || !in.KeepsHistory) {
		out.Ended = append(out.Ended, run)
	}
	if in.KeepsHistory {
		// A Job's true end takes the place of its deletion.
		isItsDeletion := func(old v1alpha1.Run) bool { return old.Outcome == v1alpha1.OutcomeDeleted && old.ID == run.ID }
		out.Record.Ledger.Runs = append(slices.DeleteFunc(slices.Clone(out.Record.Ledger.Runs), isItsDeletion), run)
	}
}

// enterDeleted is for a Job that left status.active without finishing.
func enterDeleted(in *Input, out *Plan, ref JobRef, now time.Time) {
	job := Job{Name: ref.Name, UID: ref.UID}
	if i := slices.IndexFunc(in.Jobs, func(job Job) bool { return job.UID == ref.UID }); i >= 0 {
		job = in.Jobs[i]
	}
	// Anyone who can write status can name any Job there.
	isOwn := !job.Created.IsZero() || strings.HasPrefix(job.Name, in.CronJob.Name+"-") && len(job.Name) <= maxCauseName
	if isOwn && job.Outcome == Unfinished {
		run := RunOf(&job)
		run.Outcome, run.End.Time = v1alpha1.OutcomeDeleted, now
		enterRun(in, out, run)
	}
}

// enteredAsDeleted reports whether the ledger has a Job only as deleted. A request can show that before the watch shows its end.
func enteredAsDeleted(ledger *v1alpha1.Ledger, job *Job) bool {
	for _, run := range slices.Backward(ledger.Runs) {
		if run.Job == job.Name && run.ID == RunID(job.UID) {
			return run.Outcome == v1alpha1.OutcomeDeleted
		}
	}
	return false
}

func lacksCause(run *v1alpha1.Run) bool {
	return run.Outcome == v1alpha1.OutcomeFailed && run.Cause.Reason == ""
}

func awaitsCause(ledger *v1alpha1.Ledger, job *Job) bool {
	waits := func(run *v1alpha1.Run) bool { return lacksCause(run) && run.ID == RunID(job.UID) }
	return slices.ContainsFunc(ledger.Runs, func(run v1alpha1.Run) bool { return waits(&run) }) ||
		slices.ContainsFunc(ledger.Notices, func(notice v1alpha1.Notice) bool { return waits(&notice.Run) })
}

// withCause returns a run that lacks its cause with what has been found since, if anything.
func withCause(in *Input, run v1alpha1.Run) v1alpha1.Run {
	i := slices.IndexFunc(in.Jobs, func(job Job) bool { return job.Failing() && RunID(job.UID) == run.ID })
	if i < 0 {
		run.Cause = v1alpha1.Cause{Reason: v1alpha1.CauseUnknown, Message: "The Job was deleted before its Pods were read"}
	} else {
		run.Cause = in.Inspections[in.Jobs[i].UID].Cause
	}
	return run
}

// followRuns drops the runs that the history has, gives failures their causes, and says when to move the rest.
func followRuns(in *Input, out *Plan, now time.Time) {
	ledger := &out.Record.Ledger
	if len(ledger.Runs) == 0 {
		ledger.Runs = nil
		return
	}
	var runs []v1alpha1.Run
	for _, run := range ledger.Runs {
		if lacksCause(&run) {
			run = withCause(in, run)
			if !lacksCause(&run) {
				out.Ended = append(out.Ended, run)
			}
		}
		if !slices.Contains(in.Filed, run) && !slices.Contains(runs, run) {
			runs = append(runs, run)
		}
	}
	ledger.Runs, out.LostRuns = fit(runs, maxRunsBytes, func(run *v1alpha1.Run) *v1alpha1.Run { return run })
	if !in.KeepsHistory {
		return // they wait, since the CRD or the rights may come back
	}

	delay := fileAfter + schedule.Spread(in.CronJob.Namespace+"/"+in.CronJob.Name, fileSpread)
	isDue := len(ledger.Runs) >= fileAtOnceFrom
	hasRoom := !isDue
	for i := range ledger.Runs {
		run := &ledger.Runs[i]
		if lacksCause(run) {
			out.File = Filing{}
			return // the inspection comes first
		}
		due := run.End.Add(delay)
		out.wakeBy(due, now)
		if hasRoom && run.Outcome == v1alpha1.OutcomeDeleted && now.Sub(run.End.Time).Abs() < deletedWaits {
			continue // see enteredAsDeleted
		}
		out.File.Runs = append(out.File.Runs, *run)
		out.File.Urgent = out.File.Urgent || run.Outcome == v1alpha1.OutcomeFailed
		// An end in the future is from before the clock stepped back.
		isDue = isDue || out.File.Urgent || !due.After(now) || run.End.After(now.Add(time.Minute))
	}
	out.File.Due = isDue
}

// fit shortens the messages in a list and then drops its oldest items, until it is within a size as JSON.
func fit[T v1alpha1.Run | v1alpha1.Notice](items []T, maxBytes int, runOf func(*T) *v1alpha1.Run) (kept []T, dropped int) {
	const shortMessage = 64
	sizeOf := func(items []T) int {
		text, _ := json.Marshal(items) // these types always encode
		return len(text)
	}
	if len(items) < 2 || sizeOf(items) <= maxBytes {
		return items, 0
	}
	for i := range items {
		cause := &runOf(&items[i]).Cause
		cause.Message = Shorten(cause.Message, shortMessage)
	}
	for size := sizeOf(items); size > maxBytes; dropped++ {
		// A failure is the last to go.
		i := max(0, slices.IndexFunc(items, func(item T) bool { return runOf(&item).Outcome != v1alpha1.OutcomeFailed }))
		size -= sizeOf(items[i:i+1]) - len("[]") + len(",")
		items = slices.Delete(items, i, i+1)
	}
	return items, dropped
}
