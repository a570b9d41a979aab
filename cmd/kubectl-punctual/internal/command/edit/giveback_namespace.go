package edit

import (
	"context"
	"fmt"
	"time"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/command/rollback"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/runner"
	"github.com/punctual-cron/punctual/internal/words"
)

// admissionLag is the time that the guard is given to let go. The API server admits
// from caches, and reloads its admission policies once a second.
const admissionLag = 2 * time.Second

func giveBackNamespace(env *cli.Env, o *options) *namespaceAction {
	counter := rollback.RunCounter{}
	return &namespaceAction{
		apply: func(ctx context.Context, client *cluster.Client, t *target) (namespaceChange, error) {
			if !o.dryRun {
				for i := range t.views {
					if err := o.finishStarts(ctx, client, &t.views[i]); err != nil {
						return namespaceChange{}, err
					}
				}
			}
			n := describeGiveBack(t, counter, env.Now())
			if t.namespace.Label != "" {
				if err := client.Namespaces().Label(ctx, t.namespace.Name, false, o.dryRun); err != nil {
					return namespaceChange{}, err
				}
			}
			if o.dryRun || len(t.cronJobs) == 0 {
				return n, nil
			}
			if err := wakeBuiltIn(ctx, env, client, t); err != nil {
				return n, fmt.Errorf("the built-in controller was not woken for every CronJob, and may take 17 minutes to go on by itself: %w", err)
			}
			n.summary += " Each was touched, to wake the built-in controller."
			return n, nil
		},
		unpredicted: unpredictedGiveBack,
	}
}

// wakeBuiltIn cuts short that controller's wait after the guard's refusals, which grows to 1000 s.
func wakeBuiltIn(ctx context.Context, env *cli.Env, client *cluster.Client, t *target) error {
	if err := env.Sleep(ctx, admissionLag); err != nil {
		return err
	}
	var failure error
	for i := range t.cronJobs {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err := client.Touch(ctx, &t.cronJobs[i]); err != nil {
			failure = err
		}
	}
	return failure
}

func describeGiveBack(t *target, counter rollback.RunCounter, now time.Time) namespaceChange {
	n := namespaceChange{Result: resultGivenBack, phrase: "given back"}
	if !t.namespace.Labelled() {
		n.Result, n.phrase = resultUnchanged, "was not taken over"
	}
	replacing := false
	for i := range t.cronJobs {
		cronJob := &t.cronJobs[i]
		c := change{Namespace: cronJob.Namespace, Name: cronJob.Name, Result: n.Result, Paused: runner.IsPaused(cronJob), TakenOverAlone: runner.IsTakenOver(cronJob)}
		switch {
		case c.TakenOverAlone:
			c.Result, c.details = resultUnchanged, []string{"It stays taken over by its own label and suspend: true."}
		case t.leases.For(cronJob).Replacing():
			replacing = true
		// With the label gone, the built-in controller may still be asleep on what Punctual left.
		case t.views != nil && (t.namespace.Labelled() || cronjob.PunctualWroteLast(cronJob)):
			predictReturn(&t.views[i], &c, counter, now)
		}
		n.CronJobs = append(n.CronJobs, c)
	}

	n.summary = words.Count(len(n.CronJobs), "CronJob") + ": " + returnTotals(n.CronJobs) + "."
	if oldWay := countWhere(n.CronJobs, func(c *change) bool { return c.TakenOverAlone }); oldWay > 0 {
		n.summary += fmt.Sprintf(" For the %d taken over one by one, run give-back --all -n %s too.", oldWay, t.namespace.Name)
	}
	if replacing {
		n.summary += " " + stillReplacing
	}
	return n
}
