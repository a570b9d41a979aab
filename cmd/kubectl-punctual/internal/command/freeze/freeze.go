// Package freeze has the commands that begin and end a CronJobFreeze.
package freeze

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/cronjob"
)

const (
	// confirmWithin is far longer than a working controller takes to mark a freeze as Ready.
	confirmWithin = 5 * time.Second
	confirmPoll   = 250 * time.Millisecond
)

// NewFreeze returns the freeze command.
func NewFreeze(env *cli.Env) *cobra.Command {
	var o options
	var length time.Duration
	cmd := &cobra.Command{
		Use:   "freeze (NAME... | -l SELECTOR | --all | -A)",
		Short: "Stop CronJobs from starting Jobs for a time",
		Long: `Create a CronJobFreeze. It changes no CronJob, and running Jobs go on. Without
--until or --for, it lasts until you run unfreeze.

The command says how many CronJobs the freeze holds, which ones it cannot stop,
and which Jobs are still running.`,
		Example: `  kubectl punctual freeze -A -l uses=db --for 2h --reason 'Database upgrade'
  kubectl punctual freeze --all --from 'today 22:00' --until 'tomorrow 01:30' \
    --time-zone Europe/Berlin --resume-over 10m`,
		ValidArgsFunction: cli.CompleteNames(env),
		RunE: func(cmd *cobra.Command, names []string) error {
			if cmd.Flags().Changed("for") {
				o.length = &length
			}
			return runFreeze(cmd.Context(), env, names, &o)
		},
	}
	o.scope.AddFlags(cmd)
	cmd.Flags().BoolVar(&o.all, "all", false, "Take every CronJob of the namespace")
	cmd.Flags().StringVar(&o.name, "name", "", "The `name` of the freeze; by default a random one")
	cmd.Flags().StringVar(&o.from, "from", "", "Begin at this `time`, and not at once")
	cmd.Flags().StringVar(&o.until, "until", "", "End at this `time`; a date means its end")
	cmd.Flags().DurationVar(&length, "for", 0, "End this long after the beginning")
	cmd.Flags().Var(&o.zone, "time-zone", "Zone of the times, if not --default-time-zone")
	cmd.Flags().StringVar(&o.reason, "reason", "", "A `text` for the CronJobs' owners to read")
	cmd.Flags().DurationVar(&o.resumeOver, "resume-over", 0, "At the end, spread the owed starts over this long")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "Say what would happen, and change nothing")
	return env.WithSharedFlags(cmd)
}

func runFreeze(ctx context.Context, env *cli.Env, args []string, o *options) error {
	loader, err := env.Loader()
	if err != nil {
		return err
	}
	client, zone := loader.Client, cmp.Or(o.zone.Zone, env.DefaultZone.Zone)
	var names []string
	for _, arg := range args {
		names = append(names, cluster.BareName(arg))
	}
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	namespace := o.scope.Namespace(client)
	freeze, err := o.build(namespace, names, zone, env.Now())
	if err != nil {
		return err
	}
	// A mistyped name would leave the real CronJob running.
	for _, name := range names {
		if _, err := client.CronJob(ctx, name); err != nil {
			return err
		}
	}
	if err := client.Fleet().CreateFreeze(ctx, freeze, o.dryRun); err != nil {
		return err
	}

	freeze.CreationTimestamp.Time = env.Now()
	r := &report{Freeze: cronjob.FreezeOf(freeze), DryRun: o.dryRun}
	// The Jobs are read once the controller knows of the freeze, so that the list lacks none that started meanwhile.
	r.Confirmed = !o.dryRun && confirmed(ctx, env, client, freeze.Name)
	views, unread := loader.All(ctx, namespace, o.scope.Selector, nil)
	if unread != nil {
		r.Error = unread.Error()
	}
	views = slices.DeleteFunc(views, func(v cronjob.View) bool { return len(names) > 0 && !slices.Contains(names, v.CronJob.Name) })
	now := env.Now()
	r.add(views, now)
	return terminal.Print(env.Printer, r, func(terminal.Painter) string { return r.text(zone, now) })
}

// confirmed waits for a controller to accept the freeze. One that is too old, or lacks the rights, never does.
func confirmed(ctx context.Context, env *cli.Env, client *cluster.Client, name string) bool {
	for began := env.Clock.Now(); ; {
		freeze, err := client.Fleet().Freeze(ctx, name)
		if err != nil {
			return false
		}
		if meta.IsStatusConditionTrue(freeze.Status.Conditions, v1alpha1.ConditionReady) {
			return true
		}
		if env.Clock.Since(began) >= confirmWithin || env.Sleep(ctx, confirmPoll) != nil {
			return false
		}
	}
}
