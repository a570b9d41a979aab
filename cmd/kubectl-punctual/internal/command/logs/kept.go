package logs

import (
	"fmt"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/internal/history"
	"github.com/punctual-cron/punctual/internal/report"
)

// hasKeptLog reports whether a run, which may be nil, has the log that was asked for.
func hasKeptLog(run *v1alpha1.Run, container string) bool {
	return run != nil && run.Log != "" && (container == "" || container == run.Cause.Container)
}

// printKeptLog cleans the text again, since anyone who can write a history can put it there.
func printKeptLog(env *cli.Env, run *v1alpha1.Run, why string) error {
	env.Printer.Note(why + " This is the end of its log, which keepLog kept.")
	_, err := fmt.Fprintln(env.Printer.Out, history.EndOfLog(run.Log))
	return err
}

func noteLostLog(env *cli.Env, run *v1alpha1.Run, why string) {
	env.Printer.Note(why)
	if report.IsFailure(run) && run.Log == "" && report.MayHaveLog(run.Cause) {
		env.Printer.Note(report.KeepLogAdvice)
	}
}
