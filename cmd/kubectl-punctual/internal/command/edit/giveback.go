package edit

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/command/rollback"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/runner"
)

const (
	resultGivenBack = "GivenBack"

	stillReplacing      = "Punctual is in replace mode, so it goes on running these CronJobs. Before turning the built-in controller on, run check-rollback."
	unpredictedGiveBack = "Policies stop applying, and slots that Punctual skipped or held may start at once"
)

// NewGiveBack returns the give-back command.
func NewGiveBack(env *cli.Env) *cobra.Command {
	o, counter := &options{}, rollback.RunCounter{}
	cmd := newCommand(env, o, action{
		check: func(leases *cronjob.Leases, cronJobs []batchv1.CronJob) error {
			if slices.ContainsFunc(cronJobs, func(c batchv1.CronJob) bool { return leases.For(&c).Replacing() }) {
				env.Printer.Note(stillReplacing)
			}
			return nil
		},
		decide:  decideGiveBack,
		prepare: o.finishStarts,
		predict: func(before, after *cronjob.View, c *change, now time.Time) {
			predictGiveBack(before, after, c, counter, now)
		},
		unpredicted: unpredictedGiveBack,
		onNamespace: giveBackNamespace(env, o),
		totals: func(results map[string]int, changes []change) string {
			text := fmt.Sprintf("%d given back, %s", results[resultGivenBack], returnTotals(changes))
			if kept := countWhere(changes, func(c *change) bool { return c.NamespaceTakenOver }); kept > 0 {
				text += fmt.Sprintf(", %d staying with Punctual until give-back namespace/NAME", kept)
			}
			return text
		},
	}, &cobra.Command{
		Use:   "give-back",
		Short: "Return CronJobs that were taken over to the built-in controller",
		Long: `With namespace/NAME or ns/NAME, remove the label ` + v1alpha1.TakeOverLabel + ` from
the Namespace. Then touch each CronJob, leaving it as it was, since the built-in
controller may otherwise sleep for 17 minutes. This also helps when the
label or the guard is already gone.

With CronJobs, remove that label from each and clear spec.suspend, in one
request. A CronJob that was paused stays suspended. In a namespace that is taken
over, the CronJob becomes an ordinary one, and Punctual goes on running it.

Policies stop applying. The built-in controller starts the latest slot that has
no Job, even one that Punctual skipped or held; this says for which CronJobs it
will. --dry-run tells you beforehand.

If Punctual died in the middle of starting a Job, this first finishes the start.`,
		Example: `  kubectl punctual give-back namespace/billing
  kubectl punctual give-back nightly-report
  kubectl punctual give-back -A --dry-run`,
	})
	cmd.Flags().BoolVar(&o.force, "force", false, "Do not finish a start that Punctual left half done")
	return cmd
}

func (o *options) finishStarts(ctx context.Context, client *cluster.Client, v *cronjob.View) error {
	if v.Lease.InCharge() || o.force {
		return nil
	}
	// The built-in controller would keep trying to create an unclaimed Job, and never see it end.
	if err := client.ClaimJobs(ctx, v.CronJob, v.Jobs); err != nil {
		return fmt.Errorf("%w; --force leaves it as it is", err)
	}
	return nil
}

func decideGiveBack(cronJob *batchv1.CronJob, c *change) *batchv1.CronJob {
	switch _, present := cronJob.Labels[v1alpha1.TakeOverLabel]; {
	case runner.IsTakenOver(cronJob):
		c.set(resultGivenBack, "given back")
		c.Paused = runner.IsPaused(cronJob)
		if c.Paused {
			c.phrase += ", and stays suspended"
		}
	case present:
		c.set(resultUnchanged, "was not taken over; its label is removed")
		c.LabelRemoved = true
	default:
		c.set(resultUnchanged, "was not taken over")
	}
	return cronjob.GiveBack(cronJob)
}

func predictGiveBack(before, after *cronjob.View, c *change, counter rollback.RunCounter, now time.Time) {
	c.NamespaceTakenOver = after.Namespace.TakenOver()
	switch {
	case c.NamespaceTakenOver && after.Runner == cronjob.Nobody:
		c.details = append(c.details, "Nobody runs it: its namespace is taken over, and no controller is alive for it.")
	case c.NamespaceTakenOver && c.Result == resultUnchanged && !c.LabelRemoved:
		c.phrase = "stays taken over with its namespace"
	case c.NamespaceTakenOver:
		c.details = append(c.details, "Punctual goes on running it, since its namespace is taken over.")
	case c.Result == resultGivenBack && !before.Lease.Replacing():
		if unread := after.Namespace.Unknown(); unread != nil {
			c.details = append(c.details, fmt.Sprintf("If its namespace is taken over, it stays with Punctual; %v.", unread))
		}
		predictReturn(before, c, counter, now)
	}
}

func returnTotals(changes []change) string {
	return fmt.Sprintf("%d starting a slot that Punctual skipped or held, %d losing a policy",
		countWhere(changes, func(c *change) bool { return c.Revives != nil }), countWhere(changes, func(c *change) bool { return c.LosesAny() }))
}

// predictReturn says what the built-in controller will do differently.
func predictReturn(before *cronjob.View, c *change, counter rollback.RunCounter, now time.Time) {
	e := before.ExplainPunctual(now)
	c.Revives = rollback.RevivalOf(before, e, now)
	if c.Revives != nil {
		c.StartsAtOnce, c.details = c.Revives.AfterJob == "", append(c.details, c.Revives.Text())
	}
	c.Loss = rollback.LossOf(before, e, counter, now)
	if c.LosesAny() {
		c.details = append(c.details, c.LossText())
	}
}
