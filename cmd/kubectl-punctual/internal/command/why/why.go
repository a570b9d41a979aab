// Package why has the command that says what the controller does with a CronJob, and why.
package why

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/report"
	"github.com/punctual-cron/punctual/internal/when"
)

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
	var at when.Span
	if atText != "" {
		if at, err = when.Parse(atText, v.Explain(now).Zone, now); err != nil {
			return fmt.Errorf("--at: %w", err)
		}
	}
	why := report.NewWhy(v, loader.Client.WhyInput(ctx, v, now), at, now)
	env.Printer.Alert(report.Alerts([]cronjob.View{*v}, now))
	return terminal.Print(env.Printer, why, func(paint terminal.Painter) string { return text(why, paint) })
}
