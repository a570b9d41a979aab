// Package rollback predicts what going back to the built-in controller would
// change, for its own command and for give-back.
package rollback

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/report"
	"github.com/punctual-cron/punctual/internal/runner"
	"github.com/punctual-cron/punctual/internal/words"
)

// effect is what a rollback would do to one CronJob. Its JSON only ever gains fields.
type effect struct {
	Namespace          string   `json:"namespace"`
	Name               string   `json:"name"`
	TakenOver          bool     `json:"takenOver,omitempty"`
	NamespaceTakenOver bool     `json:"namespaceTakenOver,omitempty"`
	UnclaimedJobs      []string `json:"unclaimedJobs,omitempty"`
	Revives            *Revival `json:"revives,omitempty"`
	Loss                        // embedded, so that its JSON fields are at this level
}

// NewCommand returns the check-rollback command.
func NewCommand(env *cli.Env) *cobra.Command {
	var within cli.Scope
	cmd := &cobra.Command{
		Use:   "check-rollback",
		Short: "List what going back to the built-in controller would change",
		Long: `List the CronJobs to check before you stop or remove Punctual:
  - those still taken over, by themselves or with their namespace, which the
    built-in controller would not run;
  - those for which it would start a slot that Punctual skipped or held;
  - those that would lose a policy or a freeze, and how their runs change;
  - those with a Job that Punctual has created and not yet claimed.

It changes nothing, and exits with 0 whatever it finds. The answer is for the
present moment, so ask just before the rollback.`,
		Example: `  kubectl punctual check-rollback -A
  kubectl punctual check-rollback -n billing -o json`,
		Args:              cobra.NoArgs,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			views, err := env.LoadAll(cmd.Context(), within)
			if err != nil {
				return err
			}
			effects, counter, now := []effect{}, RunCounter{}, env.Now()
			for i := range views {
				if f := effectOn(&views[i], counter, now); f.NamespaceTakenOver || len(f.sentences()) > 0 {
					effects = append(effects, f)
				}
			}
			env.Printer.Alert(report.NotKnown(views...))
			return terminal.Print(env.Printer, effects, func(paint terminal.Painter) string { return rollbackText(effects, len(views), within, paint) })
		},
	}
	within.AddFlags(cmd)
	return env.WithSharedFlags(cmd)
}

func effectOn(v *cronjob.View, counter RunCounter, now time.Time) effect {
	f := effect{Namespace: v.CronJob.Namespace, Name: v.CronJob.Name, TakenOver: runner.IsTakenOver(v.CronJob), NamespaceTakenOver: v.Namespace.TakenOver()}
	e := v.ExplainPunctual(now)
	for _, r := range e.Jobs {
		if r.Unclaimed {
			f.UnclaimedJobs = append(f.UnclaimedJobs, r.Name)
		}
	}
	// With Punctual already gone, the loss of a policy is still worth knowing.
	if v.Runner == cronjob.BuiltIn && v.Lease != nil && v.Lease.Mode != runner.Replace {
		return f
	}
	f.Revives, f.Loss = RevivalOf(v, e, now), LossOf(v, e, counter, now)
	return f
}

func (f *effect) sentences() (sentences []string) {
	if f.TakenOver {
		sentences = append(sentences, "It is taken over, so it stays suspended until it is given back.")
	}
	for _, job := range f.UnclaimedJobs {
		sentences = append(sentences, "Job "+job+" is not yet claimed, so the built-in controller cannot see it. Punctual claims it, or give-back does if Punctual is down.")
	}
	if f.Revives != nil {
		sentences = append(sentences, f.Revives.Text())
	}
	if f.LosesAny() {
		sentences = append(sentences, f.LossText())
	}
	return sentences
}

func rollbackText(effects []effect, checked int, within cli.Scope, paint terminal.Painter) string {
	var out strings.Builder
	var takenOver, reviving, losing int
	var namespaces []string
	for i := range effects {
		f := &effects[i]
		if f.NamespaceTakenOver && !slices.Contains(namespaces, f.Namespace) {
			namespaces = append(namespaces, f.Namespace)
			out.WriteString(paint.Paint(terminal.Bold, "namespace/"+f.Namespace) + "\n")
			out.WriteString(terminal.Wrap("  - ", "It is taken over, so the guard keeps the built-in controller out. Run give-back namespace/"+f.Namespace+" first."))
		}
		if len(f.sentences()) > 0 {
			out.WriteString(paint.Paint(terminal.Bold, f.Namespace+"/"+f.Name) + "\n")
		}
		for _, sentence := range f.sentences() {
			out.WriteString(terminal.Wrap("  - ", sentence))
		}
		if f.TakenOver || f.NamespaceTakenOver {
			takenOver++
		}
		if f.Revives != nil {
			reviving++
		}
		if f.LosesAny() {
			losing++
		}
	}
	if len(effects) > 0 {
		out.WriteString("\n")
	}
	text := fmt.Sprintf("Of %s, %d still taken over, %d starting a slot that Punctual skipped or held, %d losing a policy.", words.Count(checked, "CronJob"), takenOver, reviving, losing)
	if reviving > 0 {
		text += " To keep such a slot from starting, suspend the CronJob until its next slot is due."
	}
	if !within.AllNamespaces {
		text += " Only one namespace was checked; -A checks all."
	}
	return out.String() + terminal.Wrap("", text)
}
