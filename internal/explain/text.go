package explain

import (
	"fmt"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

// Describe says what the controller does next and why, and what someone could do about it.
func (a *decision) Describe() (summary, advice string) {
	summary, advice = a.describe()
	return plan.Printable(summary), plan.Printable(advice)
}

func (a *decision) describe() (summary, advice string) {
	ledger := &a.Plan.Record.Ledger
	switch {
	case a.in.CronJob.Deleting:
		return "Nothing will start, because the CronJob is being deleted.", ""
	case ledger.Hold.Reason != "":
		return a.describeHold(ledger.Hold)
	case a.Plan.Start != nil:
		return a.describeStart(), ""
	case ledger.NextRun.IsZero():
		return "Nothing will start, because the schedule has no slot to come.", "Change the schedule or the policy's calendar, or start Jobs by hand."
	}
	summary = fmt.Sprintf("The next Job starts at %s, in %s.", a.show(ledger.NextRun), duration.HumanDuration(ledger.NextRun.Sub(a.now)))
	if slot, ok := a.schedule.Previous(ledger.NextRun); ok && a.in.Spread().Limit > 0 && slot.Before(ledger.NextRun) {
		summary += fmt.Sprintf(" A policy's spread puts that %s after its slot.", ledger.NextRun.Sub(slot))
	}
	if blocker := a.in.Blocker(); blocker != nil {
		summary += fmt.Sprintf(" It waits if Job %s is still unfinished then, because %s.", blocker.Name, a.limit())
	}
	if freeze := a.in.Choice.FreezeAt(ledger.NextRun); freeze != nil {
		summary = fmt.Sprintf("The next slot is due at %s, but %s%s will hold it.", a.show(ledger.NextRun), plan.FreezeKind, freeze.Name)
	}
	return summary, ""
}

func (a *decision) describeStart() string {
	start := a.Plan.Start
	text := fmt.Sprintf("The slot %s is due, so the controller starts Job %s now.", a.show(start.Slot), start.Name)
	if len(start.Replace) > 0 {
		text += fmt.Sprintf(" It replaces %s.", start.Replace[0].Describe(a.now))
	}
	if start.Backlog {
		text += " Later slots are owed too, and follow in order."
	}
	if late := a.now.Sub(start.Due); late > plan.SkipAfter {
		text += fmt.Sprintf(" It has been due for %s.", duration.HumanDuration(late))
		if a.in.Settings().MissedRuns == v1alpha1.MissedRunsSkip {
			text += " If no controller is running, it will be missed, because missedRuns is Skip."
		}
	}
	return text
}

func (a *decision) describeHold(hold v1alpha1.Hold) (summary, advice string) {
	switch hold.Reason {
	case v1alpha1.ReasonFrozen:
		return a.describeFreeze(hold)
	case v1alpha1.ReasonBlocked:
		if hold.By != "" {
			return fmt.Sprintf("The slot %s waits, because the maxActiveTotal of %s is reached. It starts when its turn comes%s.", a.show(hold.Slot), hold.By, a.patience(hold.Slot)),
				"Wait for the Jobs that fill the limit, or raise maxActiveTotal. A higher priority goes first."
		}
		blocker := "Job " + hold.Job
		if i := slices.IndexFunc(a.in.Jobs, func(job plan.Job) bool { return job.Name == hold.Job }); i >= 0 {
			blocker = a.in.Jobs[i].Describe(a.now)
		}
		return fmt.Sprintf("The slot %s waits for %s, because %s. It starts as soon as there is room%s.", a.show(hold.Slot), blocker, a.limit(), a.patience(hold.Slot)),
			"Wait for the Job to end, or delete it. An activeDeadlineSeconds in the Job template ends stuck Jobs by itself."
	case v1alpha1.ReasonRefused:
		return fmt.Sprintf("The API server refused the Job for the slot %s. The controller keeps trying%s.", a.show(hold.Slot), a.patience(hold.Slot)),
			"Fix what the CronJob's FailedCreate event names: often a quota, a webhook or the Job template."
	case v1alpha1.ReasonSuspended:
		return "Nothing will start, because the CronJob is suspended.", "Resume it when it should run again."
	case v1alpha1.ReasonInvalidSchedule:
		return "Nothing will start, because the schedule or time zone is invalid.", "Correct spec.schedule or spec.timeZone."
	case v1alpha1.ReasonInvalidPolicy:
		return "Nothing will start, because " + a.PolicyProblem + ".", "Correct the policy, or delete it."
	case v1alpha1.ReasonPolicyRequired:
		required := a.in.CronJob.DescribeRequiredPolicy()
		return fmt.Sprintf("Nothing will start, because the CronJob requires a policy: it waits until %s selects it.", required),
			fmt.Sprintf("Apply %s that selects it, or remove its %s label.", required, v1alpha1.PolicyLabel)
	case v1alpha1.ReasonTooManyFailures:
		return fmt.Sprintf("Nothing will start, because %d Jobs failed in a row and a policy says stopAfterFailures: %d.", a.Plan.Record.Ledger.FailuresInARow, a.in.Settings().StopAfterFailures),
			"Change the Job template, or start a manual Job that succeeds."
	default:
		return fmt.Sprintf("Nothing will start, because the CronJob is held (%s).", hold.Reason), ""
	}
}

func (a *decision) describeFreeze(hold v1alpha1.Hold) (summary, advice string) {
	if at := a.Plan.ResumeAt; !at.IsZero() {
		return fmt.Sprintf("%s is over. It spreads the starts that are owed, and this one's is at %s.", hold.By, a.show(at)), ""
	}
	summary = "Nothing will start, because " + hold.By + " holds the CronJob"
	if until := a.in.Choice.FreezeAt(a.now).Until; !until.IsZero() {
		summary += " until " + a.show(until)
	}
	if hold.Note != "" {
		summary += fmt.Sprintf(" (%s)", hold.Note)
	}
	return summary + ".", "Wait for the freeze to end. A cluster administrator can end it early."
}

// limit names the setting that makes a slot wait for a Job.
func (a *decision) limit() string {
	switch {
	case a.in.CronJob.Concurrency == batchv1.ForbidConcurrent:
		return "concurrencyPolicy is Forbid"
	case a.in.CronJob.Concurrency != batchv1.ReplaceConcurrent:
		return fmt.Sprintf("a policy says maxActive: %d", a.in.Settings().MaxActive)
	case a.in.Settings().Replace == v1alpha1.ReplaceAfterTermination:
		return "the policy says replace: AfterTermination"
	default:
		return "owed slots run one after another"
	}
}

// patience says when a held slot is given up.
func (a *decision) patience(slot time.Time) string {
	next := a.Plan.Record.Ledger.NextRun
	superseded := !next.IsZero() && a.in.Settings().MissedRuns != v1alpha1.MissedRunsRunAll
	switch tooLate := a.in.CronJob.TooLate(a.in.Spread().Due(a.schedule, slot)); {
	case !tooLate.IsZero() && (!superseded || tooLate.Before(next)):
		return ", unless its deadline passes first, at " + a.show(tooLate.Add(-time.Second))
	case superseded:
		return ", unless the next slot takes its place at " + a.show(next)
	default:
		return ""
	}
}

// DescribeMisses gives a sentence for each of the ledger's misses, newest first.
func (a *decision) DescribeMisses() (sentences []string) {
	for _, miss := range slices.Backward(a.Plan.Record.Ledger.Misses) {
		slots := a.show(miss.Last)
		if miss.Count > 1 {
			slots = fmt.Sprintf("%d slots from %s to %s", miss.Count, a.show(miss.First), slots)
		}
		sentences = append(sentences, plan.Printable(fmt.Sprintf("Missed %s (%s): %s.", slots, miss.Reason, plan.MissText(miss.Reason))))
	}
	return sentences
}

// show writes a time in a form that the plugin's flags accept.
func (a *decision) show(t time.Time) string {
	if t.Second() != 0 {
		return t.In(a.Zone()).Format("2006-01-02 15:04:05 MST")
	}
	return t.In(a.Zone()).Format("2006-01-02 15:04 MST")
}
