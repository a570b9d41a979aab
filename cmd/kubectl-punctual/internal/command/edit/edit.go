// Package edit has the commands that change who runs a CronJob, or whether it
// runs: suspend, resume, take-over and give-back.
package edit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/words"
)

const (
	resultUnchanged = "Unchanged"
	resultFailed    = "Failed"
)

// options are the flags that the commands share.
type options struct {
	scope              cli.Scope
	all, force, dryRun bool
}

func (o *options) bulk() bool { return o.all || o.scope.AllNamespaces || o.scope.Selector != "" }

// action is what differs between the commands. Only decide and totals are required.
type action struct {
	// check may refuse the whole command.
	check func(*cronjob.Leases, []batchv1.CronJob) error
	// decide returns the CronJob as it should be, and says what that means.
	decide func(*batchv1.CronJob, *change) *batchv1.CronJob
	// prepare runs before a CronJob is changed, and predict adds what will follow.
	// Both need Jobs and policies, and are left out if those cannot be read.
	prepare func(context.Context, *cluster.Client, *cronjob.View) error
	predict func(before, after *cronjob.View, c *change, now time.Time)
	// unpredicted says what may happen, if predict is left out.
	unpredicted string
	totals      func(results map[string]int, changes []change) string
	// afterwards runs once the result is printed.
	afterwards func(changes []change)
	// onNamespace takes the place of all that, for namespace/NAME.
	onNamespace *namespaceAction
}

func newCommand(env *cli.Env, o *options, act action, cmd *cobra.Command) *cobra.Command {
	cmd.Use += " (NAME... | -l SELECTOR | --all | -A)"
	cmd.ValidArgsFunction = cli.CompleteNames(env)
	cmd.RunE = func(cmd *cobra.Command, names []string) error { return run(cmd.Context(), env, names, o, &act) }
	o.scope.AddFlags(cmd)
	cmd.Flags().BoolVar(&o.all, "all", false, "Take every CronJob of the namespace")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Say what would happen, and change nothing")
	return env.WithSharedFlags(cmd)
}

func run(ctx context.Context, env *cli.Env, names []string, o *options, act *action) error {
	if len(namespaceNames(names)) > 0 {
		return runOnNamespaces(ctx, env, names, o, act.onNamespace)
	}
	if o.bulk() == (len(names) > 0) {
		return errors.New("give either names, or one of -l, --all and -A")
	}
	loader, err := env.Loader()
	if err != nil {
		return err
	}
	cronJobs, err := chosen(ctx, loader.Client, names, o)
	if err != nil {
		return err
	}
	var leases *cronjob.Leases
	if act.check != nil {
		leases = loader.Leases(ctx)
		if err := act.check(leases, cronJobs); err != nil {
			return err
		}
	}
	var views []cronjob.View
	if act.predict != nil {
		// Not knowing what follows is no reason to refuse.
		if views, err = loader.Related(ctx, o.scope.Namespace(loader.Client), cronJobs, leases); err != nil {
			env.Printer.Note(act.unpredicted + "; " + err.Error())
		}
		noteFleetUnread(env.Printer, views)
	}

	changes, results := []change{}, map[string]int{}
	for i := 0; i < len(cronJobs) && ctx.Err() == nil; i++ {
		var view *cronjob.View
		if views != nil {
			view = &views[i]
		}
		c, err := act.apply(ctx, loader.Client, &cronJobs[i], view, o.dryRun, env.Now())
		if err != nil {
			c = change{Result: resultFailed, Error: err.Error(), phrase: "failed", details: []string{err.Error()}}
		}
		c.Namespace, c.Name = cronJobs[i].Namespace, cronJobs[i].Name
		changes = append(changes, c)
		results[c.Result]++
		env.Printer.Progress(c.text(o.dryRun))
	}
	err = terminal.Print(env.Printer, changes, func(terminal.Painter) string {
		if !o.bulk() {
			return ""
		}
		return terminal.Wrap("", act.totals(results, changes)+terminal.DryRun(o.dryRun)+".")
	})
	if act.afterwards != nil {
		act.afterwards(changes)
	}
	if failures := results[resultFailed]; err == nil && failures > 0 {
		return fmt.Errorf("%s could not be changed; it is safe to repeat the command", words.Count(failures, "CronJob"))
	}
	return errors.Join(err, ctx.Err())
}

// noteFleetUnread speaks whoever runs the CronJobs, since the command may change that.
func noteFleetUnread(printer *terminal.Printer, views []cronjob.View) {
	if len(views) > 0 && views[0].FleetUnread() != nil {
		printer.Note(cronjob.FleetUnreadText(views[0].FleetUnread()))
	}
}

func chosen(ctx context.Context, client *cluster.Client, names []string, o *options) (cronJobs []batchv1.CronJob, _ error) {
	if o.bulk() {
		return client.CronJobs(ctx, o.scope.Namespace(client), o.scope.Selector)
	}
	for _, name := range names {
		cronJob, err := client.CronJob(ctx, name)
		if err != nil {
			return nil, err
		}
		cronJobs = append(cronJobs, *cronJob)
	}
	return cronJobs, nil
}

// apply changes one CronJob. The view may be nil.
func (act *action) apply(ctx context.Context, client *cluster.Client, cronJob *batchv1.CronJob, v *cronjob.View, dryRun bool, now time.Time) (c change, err error) {
	if v != nil && act.prepare != nil && !dryRun {
		if err := act.prepare(ctx, client, v); err != nil {
			return c, err
		}
	}
	err = client.Patch(ctx, cronJob, func(before *batchv1.CronJob) (*batchv1.CronJob, error) {
		c = change{}
		after := act.decide(before, &c)
		if v != nil {
			act.predict(v.With(before), v.With(after), &c, now)
		}
		if dryRun {
			return before, nil
		}
		return after, nil
	})
	return c, err
}
