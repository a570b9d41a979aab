package freeze

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/policy"
	"github.com/punctual-cron/punctual/internal/when"
	"github.com/punctual-cron/punctual/internal/words"
)

const (
	resultEnded     = "Ended"
	resultCancelled = "Cancelled"
	resultUnchanged = "Unchanged"
)

// ending is what became of one freeze. Its JSON only ever gains fields.
type ending struct {
	Name              string    `json:"name"`
	Result            string    `json:"result"`
	Until             time.Time `json:"until"`
	ResumeOverSeconds int64     `json:"resumeOverSeconds,omitempty"`
	// Released counts the CronJobs that no freeze holds any more, and StillFrozen those that
	// another one holds. Both are 0 if the CronJobs could not be read.
	Released    int `json:"released"`
	StillFrozen int `json:"stillFrozen"`
}

// NewUnfreeze returns the unfreeze command.
func NewUnfreeze(env *cli.Env) *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "unfreeze FREEZE...",
		Short: "End freezes now",
		Long: `Set each freeze's until to now, or cancel one that has not begun. The owed starts
are spread over its resumeOver.`,
		Example:           `  kubectl punctual unfreeze db-upgrade`,
		ValidArgsFunction: cli.CompleteFreezes(env),
		RunE:              func(cmd *cobra.Command, names []string) error { return runUnfreeze(cmd.Context(), env, names, dryRun) },
	}
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "Say what would happen, and change nothing")
	return env.WithSharedFlags(cmd)
}

func runUnfreeze(ctx context.Context, env *cli.Env, args []string, dryRun bool) error {
	if len(args) == 0 {
		return errors.New("unfreeze takes the names of freezes; kubectl get cronjobfreezes lists them")
	}
	loader, err := env.Loader()
	if err != nil {
		return err
	}
	fleet := loader.Client.Fleet()
	// All are read first, so that a mistyped name changes nothing.
	var freezes []*v1alpha1.CronJobFreeze
	var names []string
	for _, arg := range args {
		freeze, err := fleet.Freeze(ctx, bareName(arg))
		if err != nil {
			return err
		}
		freezes, names = append(freezes, freeze), append(names, freeze.Name)
	}
	views, err := loader.All(ctx, metav1.NamespaceAll, "", nil)
	if err != nil {
		env.Printer.Note("Cannot tell which CronJobs are frozen: " + err.Error())
	}

	endings, now := []ending{}, env.Now()
	var failure error
	for _, freeze := range freezes {
		e := endingOf(freeze, now)
		if e.Result != resultUnchanged {
			if failure = fleet.EndFreeze(ctx, freeze, e.Until, dryRun); failure != nil {
				break
			}
		}
		if e.Result == resultEnded {
			e.count(views, names, now)
		}
		endings = append(endings, e)
		env.Printer.Progress(terminal.Wrap("", e.text(env.DefaultZone.Zone, dryRun)))
	}
	return errors.Join(failure, terminal.Print(env.Printer, endings, func(terminal.Painter) string { return "" }))
}

// bareName takes the kind off a name, as the plugin or kubectl get -o name prints it.
func bareName(name string) string {
	for _, kind := range []string{string(policy.KindFreeze) + "/", "cronjobfreeze/", "cronjobfreeze." + v1alpha1.FreezeResource.Group + "/"} {
		name = strings.TrimPrefix(name, kind)
	}
	return name
}

func endingOf(in *v1alpha1.CronJobFreeze, now time.Time) ending {
	switch freeze := cronjob.FreezeOf(in); {
	case freeze.IsOver(now):
		return ending{Name: in.Name, Result: resultUnchanged, Until: freeze.Until}
	case in.Spec.From != nil && in.Spec.From.After(now):
		// The API server refuses an until before from.
		return ending{Name: in.Name, Result: resultCancelled, Until: freeze.From}
	default:
		return ending{Name: in.Name, Result: resultEnded, Until: now.UTC(), ResumeOverSeconds: int64(ptr.Deref(in.Spec.ResumeOver, metav1.Duration{}).Seconds())}
	}
}

// count is told of all the freezes that end together.
func (e *ending) count(views []cronjob.View, ended []string, now time.Time) {
	for i := range views {
		freezes := cronjob.Freezes(views[i].Explain(now), now)
		switch {
		case !slices.ContainsFunc(freezes, func(f cronjob.Freeze) bool { return f.Name == e.Name }):
		case slices.ContainsFunc(freezes, func(f cronjob.Freeze) bool { return f.InForce(now) && !slices.Contains(ended, f.Name) }):
			e.StillFrozen++
		default:
			e.Released++
		}
	}
}

func (e *ending) text(zone *time.Location, dryRun bool) string {
	name := policy.Source{Kind: policy.KindFreeze, Name: e.Name}.String()
	switch e.Result {
	case resultUnchanged:
		return name + " is already over."
	case resultCancelled:
		return name + " is cancelled before it began" + terminal.DryRun(dryRun) + "."
	}
	text := name + " ended at " + when.Format(e.Until, zone) + terminal.DryRun(dryRun) + "."
	if e.Released > 0 {
		text += " " + words.Count(e.Released, "CronJob") + " may run again."
	}
	if e.StillFrozen > 0 {
		text += " Another freeze still holds " + words.Count(e.StillFrozen, "CronJob") + "."
	}
	if e.ResumeOverSeconds == 0 {
		return text + " Owed slots start at once."
	}
	return fmt.Sprintf("%s Owed slots start over the next %s.", text, time.Duration(e.ResumeOverSeconds)*time.Second)
}
