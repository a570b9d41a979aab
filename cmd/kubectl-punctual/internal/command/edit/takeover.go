package edit

import (
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/runner"
)

const resultTakenOver = "TakenOver"

// traps is what users of suspend: true run into.
var traps = []string{
	"kubectl patch with suspend: true changes nothing, and the CronJob runs on. Pause it with kubectl punctual suspend.",
	"Applying a manifest that has the label ends such a pause.",
	"helm upgrade, or any server-side apply that sets suspend, fails with a conflict on .spec.suspend.",
	"kubectl get shows it as suspended, and Argo CD calls it Healthy while it fails.",
}

// NewTakeOver returns the take-over command.
func NewTakeOver(env *cli.Env) *cobra.Command {
	o := &options{}
	cmd := newCommand(env, o, action{
		check: func(leases *cronjob.Leases, cronJobs []batchv1.CronJob) error {
			for i := range cronJobs {
				if lease := leases.For(cronjob.TakeOver(&cronJobs[i])); !lease.InCharge() && !o.force {
					env.Printer.Note(leases.Describe(lease))
					return fmt.Errorf("nothing was taken over, since %s/%s would stop running unless Punctual is in charge of it in alongside or replace mode; --force goes ahead",
						cronJobs[i].Namespace, cronJobs[i].Name)
				}
			}
			return nil
		},
		decide:      decideTakeOver,
		predict:     predictTakeOver,
		unpredicted: "Some may start at once, or be held",
		afterwards:  func(changes []change) { warnOfTraps(env.Printer, changes) },
		onNamespace: takeOverNamespace(env, o),
		totals: func(results map[string]int, _ []change) string {
			return fmt.Sprintf("%d taken over, %d already taken over", results[resultTakenOver], results[resultUnchanged])
		},
	}, &cobra.Command{
		Use:   "take-over",
		Short: "Have Punctual run CronJobs in place of the built-in controller",
		Long: `With namespace/NAME or ns/NAME, set the label ` + v1alpha1.TakeOverLabel + ` on the
Namespace. Punctual then runs all its CronJobs, unchanged, and the guard keeps
the built-in controller out. Prefer this way. It refuses unless it sees the
guard, and a live controller that would run every CronJob there.

With CronJobs, set spec.suspend, which hides each from the built-in controller,
and the same label, which tells Punctual to run it anyway. Both are set in one
request, so no slot is lost or doubled. A CronJob that was suspended stays so,
with the label's value paused. Other tools then take the CronJob for suspended.
It refuses unless it sees Punctual in charge, in alongside or replace mode.`,
		Example: `  kubectl punctual take-over namespace/billing --dry-run
  kubectl punctual take-over nightly-report
  kubectl punctual take-over -A -l team=billing --dry-run`,
	})
	cmd.Flags().BoolVar(&o.force, "force", false, "Go ahead even if no controller or no guard is seen")
	return cmd
}

func warnOfTraps(printer *terminal.Printer, changes []change) {
	i := slices.IndexFunc(changes, func(c change) bool { return c.Result == resultTakenOver })
	if i < 0 {
		return
	}
	printer.Note("Warning: a CronJob that is taken over by itself has suspend: true, so:")
	for _, trap := range traps {
		fmt.Fprint(printer.ErrOut, terminal.Wrap("  - ", trap))
	}
	printer.Note("Taking over its namespace changes no CronJob, and has none of these problems:")
	fmt.Fprintln(printer.ErrOut, terminal.Safe("  kubectl punctual take-over namespace/"+changes[i].Namespace))
}

func decideTakeOver(cronJob *batchv1.CronJob, c *change) *batchv1.CronJob {
	c.set(resultTakenOver, "taken over")
	if runner.IsTakenOver(cronJob) {
		c.set(resultUnchanged, "was already taken over")
	}
	c.Paused = runner.IsPaused(cronJob)
	if c.Paused {
		c.phrase += ", and is paused"
	}
	return cronjob.TakeOver(cronJob)
}

func predictTakeOver(before, after *cronjob.View, c *change, now time.Time) {
	c.NamespaceTakenOver = after.Namespace.TakenOver()
	if c.NamespaceTakenOver {
		c.details = append(c.details, "Its namespace is taken over too, so this is not needed.")
	}
	if c.Result != resultTakenOver || c.Paused {
		return
	}
	c.addGains(before, after, now)
	if e := after.Explain(now); cronjob.AllSlotsHeld(e) {
		c.Hold, c.details = string(e.Ledger.Hold.Reason), append(c.details, e.Summary)
	} else {
		c.addStart(after, e)
	}
}
