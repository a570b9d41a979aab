package why

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/explain"
)

func controllerAdvice(v *cronjob.View, a *answer) (advice []string) {
	switch {
	case v.Runner.IsBuiltIn():
		if a.State == cronjob.StateOverdue {
			advice = append(advice, "Read the CronJob's events: the built-in controller should have started this slot by now.")
		}
		if a.State == cronjob.StateOverdue && v.Runner == cronjob.LikelyBuiltIn {
			advice = append(advice, "Start the controller, if the built-in one is off.")
		}
		if len(a.unusedPolicies) > 0 && v.Lease.InCharge() {
			advice = append(advice, "For the "+a.unusedPolicies.Agree("policy", "policies")+" to apply, have Punctual run it.", "kubectl punctual take-over namespace/"+a.Namespace)
		}
	case a.NoController && a.NamespaceTakenOver && !a.TakenOver:
		advice = append(advice, "Run a Punctual that follows namespaces, in alongside mode, or give the namespace back to the built-in controller.",
			"kubectl punctual give-back namespace/"+a.Namespace)
	case a.Lease.State == leaseFree && a.TakenOver:
		advice = append(advice, "Start Punctual in alongside or replace mode, or give the CronJob back to the built-in controller.",
			a.command("punctual give-back", a.Name))
	case a.Lease.State == leaseFree:
		advice = append(advice, "Start the controller, or read its log.")
	case a.State == cronjob.StatePaced:
		advice = append(advice, "If this CronJob must go first, give it a CronJobPolicy with a higher priority.")
	case a.State == cronjob.StateOverdue:
		advice = append(advice, "Read the controller's log: it should have started this slot by now.")
	}
	return advice
}

func cronJobAdvice(v *cronjob.View, e *explain.Explanation, a *answer) (advice []string) {
	// Waiting for a stuck Job is bad advice.
	if e.Advice != "" && !slices.Contains(a.stuckJobs, e.Ledger.Hold.Job) {
		advice = append(advice, e.Advice)
	}
	switch {
	case a.State == string(v1alpha1.ReasonSuspended):
		advice = append(advice, a.command("punctual resume", a.Name))
	case a.State == cronjob.StateFrozen && v.FleetUnread() == nil:
		// Otherwise the name is from the ledger, which anyone who edits the CronJob can write.
		advice = append(advice, a.unfreezeAdvice()...)
	case len(a.stuckJobs) == 0 && cronjob.JobNamed(e, e.Ledger.Hold.Job) != nil:
		advice = append(advice, a.command("describe job", e.Ledger.Hold.Job), a.command("delete job", e.Ledger.Hold.Job))
	}
	if a.toFix != nil {
		advice = append(advice, a.remedy(v.CronJob, a.toFix)...)
	}
	if len(a.stuckJobs) > 0 {
		advice = append(advice, a.stuckAdvice()...)
	}
	if a.NoRecentSuccess && len(advice) == 0 {
		advice = append(advice, "Run it now. If the schedule leaves longer gaps than expectSuccessWithin, raise that.", a.command("punctual trigger", a.Name))
	}
	switch asked := a.AskedRun; {
	case a.askedWasMadeUp:
	case asked != nil && asked.Outcome == v1alpha1.OutcomeMissed:
		advice = append(advice, "To run the missed slots:", a.backfill(asked.Slot.Time, asked.End.Time))
	case asked != nil && cronjob.IsFailure(asked):
		advice = append(advice, "To run that slot again:", a.backfill(asked.Slot.Time, asked.Slot.Time)+" --retry-failed")
	case len(a.Misses) > 0:
		advice = append(advice, "To run missed slots, see kubectl punctual backfill --help.")
	}
	return advice
}

func (a *answer) stuckAdvice() []string {
	advice := []string{
		"A Job keeps the template that it was made from. If you changed that, end the Job and start a new one, or only delete it.",
		a.command("punctual trigger", a.Name) + " --replace", a.command("delete job", strings.Join(a.stuckJobs, " ")),
	}
	switch {
	case a.RunBy == cronjob.RunByBuiltIn:
		return append(advice, "Where Punctual runs a CronJob, a policy's startTimeout ends such Jobs.")
	case a.startTimeout != nil:
		return append(advice, fmt.Sprintf("The policy's startTimeout ends a Job in which nothing has started after %s.", a.startTimeout.Duration))
	case a.PolicySpec == nil:
		return append(advice, "To have such Jobs ended for you, create a CronJobPolicy with cronJobNames: ["+a.Name+"] and startTimeout: 10m.")
	default:
		return append(advice, "To have such Jobs ended for you, give the policy a startTimeout.",
			a.command("patch cronjobpolicy", a.Policy)+` --type merge -p '{"spec":{"startTimeout":"10m"}}'`)
	}
}

func (a *answer) backfill(from, to time.Time) string {
	return a.command("punctual backfill", a.Name) + " --from " + from.UTC().Format(time.RFC3339) + " --to " + to.UTC().Format(time.RFC3339)
}

func (a *answer) command(verb, name string) string {
	return fmt.Sprintf("kubectl %s -n %s %s", verb, a.Namespace, name)
}
