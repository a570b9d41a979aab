package overview

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/report"
)

// maxSpread is the most that a policy may have.
const maxSpread = 744 * time.Hour

// NewLoad returns the load command.
func NewLoad(env *cli.Env) *cobra.Command {
	var (
		within cli.Scope
		spread time.Duration
		zone   cli.ZoneFlag
	)
	cmd := &cobra.Command{
		Use:   "load",
		Short: "Draw a heat map of starts per minute for the next day",
		Long: `Draw a heat map of starts per minute for the next 24 hours, and list the worst
minutes. CronJobs that are held, and slots in a freeze, are left out.

--spread draws the day again as if every CronJob that has no spread had this
one in a CronJobPolicy. It changes nothing in the cluster.`,
		Example: `  kubectl punctual load -A
  kubectl punctual load -A --spread 10m`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if spread < 0 || spread > maxSpread || spread%time.Second != 0 {
				return errors.New("--spread must be whole seconds from 0 to 744h")
			}
			views, err := env.LoadAll(cmd.Context(), within)
			if err != nil {
				return err
			}
			env.Printer.Alert(report.Alerts(views, env.Now()))
			load := report.NewLoad(views, spread, env.Now().In(cmp.Or(zone.Zone, env.DefaultZone.Zone)))
			return terminal.Print(env.Printer, load, func(paint terminal.Painter) string { return loadText(load, paint) })
		},
	}
	within.AddFlags(cmd)
	cmd.Flags().DurationVar(&spread, "spread", 0, "Also show what this spread would change")
	cmd.Flags().Var(&zone, "time-zone", "Zone to show times in, if not --default-time-zone")
	return env.WithSharedFlags(cmd)
}
