// Package status has the command that says whether all is well.
package status

import (
	"github.com/spf13/cobra"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/report"
)

const (
	exitProblem = 1
	exitUnknown = 2
)

// NewCommand returns the status command.
func NewCommand(env *cli.Env) *cobra.Command {
	var allNamespaces bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Say whether all is well with Punctual",
		Long: `Show each controller and the work that it cannot do, what is taken over, whether
the guard holds, missing CRDs and rights, and a shadow's verdict so far. It
looks at the whole cluster, or with -n at one namespace.

The exit code is 0 if all is well, even with warnings, 1 if there is a problem,
and 2 if something that is needed for the answer cannot be read. Jobs that fail
are only a warning: this is about the controllers.`,
		Example: `  kubectl punctual status
  kubectl punctual status -n billing -o json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			loader, err := env.Loader()
			if err != nil {
				return cli.ExitError{Code: exitUnknown, Message: err.Error()}
			}
			namespace := *env.KubeFlags.Namespace
			if allNamespaces {
				namespace = ""
			}
			in, err := loader.StatusInput(cmd.Context(), namespace)
			if err != nil {
				return cli.ExitError{Code: exitUnknown, Message: err.Error()}
			}
			r := report.NewStatus(in, env.Now())
			if err := terminal.Print(env.Printer, r, func(paint terminal.Painter) string { return statusText(r, paint) }); err != nil {
				return err
			}
			switch r.State {
			case report.Problem:
				return cli.ExitError{Code: exitProblem}
			case report.Unknown:
				return cli.ExitError{Code: exitUnknown}
			default:
				return nil
			}
		},
	}
	cmd.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "Look at the whole cluster, even with -n")
	return env.WithSharedFlags(cmd)
}
