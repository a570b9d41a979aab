// Package why has the command that says what the controller does with a CronJob, and why.
package why

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/when"
)

const runsShown = 5

// answer is what why prints. Its JSON only ever gains fields.
type answer struct {
	cronjob.Status // embedded, so that its JSON fields are at this level
	// At is the time that the summary speaks of.
	At      time.Time `json:"at"`
	Summary string    `json:"summary"`
	// Asked is about the time given with --at.
	Asked    string        `json:"asked,omitempty"`
	Warnings []string      `json:"warnings,omitempty"`
	Blocker  *blocker      `json:"blocker,omitempty"`
	Runs     []cronjob.Run `json:"runs"`
	// History has the last runs that ended, newest first, even if their Jobs are gone.
	History []v1alpha1.Run `json:"history,omitempty"`
	// AskedRun is the record of the slot that --at asks about.
	AskedRun   *v1alpha1.Run               `json:"askedRun,omitempty"`
	Misses     []v1alpha1.Miss             `json:"misses,omitempty"`
	PolicySpec *v1alpha1.CronJobPolicySpec `json:"policySpec,omitempty"`
	Lease      lease                       `json:"lease"`
	// Settings are those in force, and Freezes those in force or to come.
	Settings     []cronjob.Setting     `json:"settings"`
	Freezes      []cronjob.Freeze      `json:"freezes,omitempty"`
	SharedLimits []cronjob.SharedLimit `json:"sharedLimits,omitempty"`
	// OtherController is the field manager of one that starts Jobs too, in replace mode or past the guard.
	OtherController string   `json:"otherController,omitempty"`
	Advice          []string `json:"advice,omitempty"`

	missSentences []string
	// askedWasMadeUp means that a manual Job has since succeeded for the slot of AskedRun.
	askedWasMadeUp bool
	// stuckJobs are unfinished, and have no Pod that can run.
	stuckJobs []string
	// troubles are those of unfinished Jobs, by name.
	troubles map[string]cronjob.Trouble
	// toFix is the one fault that the advice is about.
	toFix *fault
	// unusedPolicies select the CronJob, which the built-in controller runs.
	unusedPolicies cronjob.Policies
	// timeoutBy is the policy whose timeout is in force, if any.
	timeoutBy string
	// clusterTimeout names the cluster policy that decides how long a Job may run, if one does.
	clusterTimeout string
	// startTimeout is the one in force, or nil.
	startTimeout *metav1.Duration
}

type blocker struct {
	Job     string    `json:"job"`
	Created time.Time `json:"created"`
	Warning string    `json:"warning,omitempty"`
	// Stuck has Cause as a sentence.
	Stuck string `json:"stuck,omitempty"`
	// Cause says why no Pod can start.
	Cause v1alpha1.Cause `json:"cause,omitzero"`
}

const (
	leaseHeld    = "Held"
	leaseFree    = "Free"
	leaseUnknown = "Unknown"
)

// lease is part of why's answer. Its state is Held only for a controller that starts Jobs.
type lease struct {
	Name    string `json:"name"`
	State   string `json:"state"`
	Mode    string `json:"mode,omitempty"`
	Holder  string `json:"holder,omitempty"`
	Summary string `json:"summary"`
}

// NewCommand returns the why command.
func NewCommand(env *cli.Env) *cobra.Command {
	var at string
	cmd := &cobra.Command{
		Use:   "why NAME",
		Short: "Say what the controller will do with a CronJob, and why",
		Long: `Say what the controller will do next with a CronJob and why, what it ran and
missed, why its Jobs failed or cannot start, and what to do about it.

With --at in the past, also say what happened to the last slot up to that time.
With --at in the future, say what the controller would do then, if it kept up
and nothing else changed.`,
		Example: `  kubectl punctual why nightly-report
  kubectl punctual why nightly-report --at 'yesterday 02:30'`,
		Args:              cli.OneName,
		ValidArgsFunction: cli.CompleteName(env),
		RunE:              func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), env, args[0], at) },
	}
	cmd.Flags().StringVar(&at, "at", "", "The `time` to ask about")
	return env.WithSharedFlags(cmd)
}

func run(ctx context.Context, env *cli.Env, name, atText string) error {
	v, loader, err := env.LoadOne(ctx, name)
	if err != nil {
		return err
	}
	now := env.Now()
	e := v.Explain(now)
	var at when.Span
	if atText != "" {
		if at, err = when.Parse(atText, e.Zone, now); err != nil {
			return fmt.Errorf("--at: %w", err)
		}
	}
	a := answerFor(v, loadEvidence(ctx, loader.Client, v, e, now), at, now)
	env.Printer.Alert(cronjob.Alerts([]cronjob.View{*v}, now))
	return terminal.Print(env.Printer, a, a.text)
}

func answerFor(v *cronjob.View, seen *evidence, at when.Span, now time.Time) *answer {
	e := v.Explain(now)
	runs := cronjob.Runs(e)
	a := &answer{
		At: now.In(e.Zone), Runs: runs[:min(len(runs), runsShown)], Misses: e.Ledger.Misses, missSentences: e.Misses,
		Lease: leaseOf(v), OtherController: v.OtherController(), unusedPolicies: v.UnusedPolicies(now), troubles: map[string]cronjob.Trouble{},
	}
	for _, run := range slices.Backward(seen.history.Runs) {
		if run.Outcome != v1alpha1.OutcomeMissed && len(a.History) < runsShown {
			a.History = append(a.History, run)
		}
	}
	switch {
	case at.First.After(now):
		// The misses stay those of the present: the later plan's would be imaginary.
		v = keptUpTo(v, at.First)
		a.At, e = at.First.In(e.Zone), v.Explain(at.First)
		a.Asked = fmt.Sprintf("This is as of %s, if the controller keeps up and nothing else changes.", when.Format(a.At, e.Zone))
	case at.Last.After(now):
		a.addPastSlot(v, e, seen.history, now)
	case !at.Last.IsZero():
		a.addPastSlot(v, e, seen.history, at.Last)
	}
	a.Status, a.Summary = cronjob.StatusOf(v, e, a.At), e.Summary
	switch {
	case a.State == cronjob.StatePaced && at.First.After(now):
		// Today's burst says nothing about a later time.
		a.State = cronjob.StateDue
	case a.State == cronjob.StatePaced:
		a.Summary = fmt.Sprintf("The slot %s is due, and waits its turn: Punctual makes Jobs no faster than Kubernetes' Job controller makes their Pods. "+
			"Slots waiting: %d. This one starts before its deadline or next slot in any case.", when.Format(e.Starting, e.Zone), v.Lease.PacedSlots())
	case !a.NoController || cronjob.AllSlotsHeld(e):
	case a.State == cronjob.StateOverdue:
		a.Summary = fmt.Sprintf("The slot %s is due, but no controller is alive to start it.", when.Format(e.Starting, e.Zone))
	default:
		a.Summary = "Nothing starts until a controller is alive. With one: " + a.Summary
	}
	if len(e.Policies()) > 0 {
		a.PolicySpec = new(cronjob.WithDefaults(*e.Own().Settings()))
	}
	a.Warnings = slices.Concat(e.Warnings, warnings(v, e, seen, now))
	a.addFleet(v, e, now)
	a.addStuckJobs(v, e, seen, now)
	a.chooseFailure(v, seen.history)
	a.Advice = slices.Concat(controllerAdvice(v, a), cronJobAdvice(v, e, a))
	return a
}

// keptUpTo takes the slots before a future time as started, unless something holds them.
func keptUpTo(v *cronjob.View, at time.Time) *cronjob.View {
	e := v.Explain(at)
	if e.Ledger.Hold.Reason != "" {
		return v
	}
	last := cronjob.LastSlot(e, at.Add(-time.Second), true)
	if stored := v.CronJob.Status.LastScheduleTime; last.IsZero() || stored != nil && stored.After(last) {
		return v
	}
	keptUp := v.CronJob.DeepCopy()
	keptUp.Status.LastScheduleTime = &metav1.Time{Time: last}
	return v.With(keptUp)
}

func leaseOf(v *cronjob.View) lease {
	l := lease{State: leaseFree, Summary: v.DescribeRunner()}
	if v.Lease != nil {
		l.Name, l.Mode = v.Lease.Name, v.Lease.Mode
	}
	switch {
	case v.Lease.InCharge():
		l.State, l.Holder = leaseHeld, v.Lease.Holder
	case v.Leases.Unread != nil:
		l.State = leaseUnknown
	}
	return l
}
