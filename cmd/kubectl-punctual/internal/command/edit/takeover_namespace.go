package edit

import (
	"context"
	"errors"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/runner"
	"github.com/punctual-cron/punctual/internal/words"
)

func takeOverNamespace(env *cli.Env, o *options) *namespaceAction {
	return &namespaceAction{
		check: func(t *target) error {
			obstacles := obstaclesTo(t)
			for _, obstacle := range obstacles {
				env.Printer.Note(obstacle)
			}
			if len(obstacles) > 0 && !o.force {
				return errors.New("nothing was taken over; --force sets the label anyway")
			}
			return nil
		},
		apply: func(ctx context.Context, client *cluster.Client, t *target) (namespaceChange, error) {
			if t.namespace.Labelled() {
				return describeTakeOver(t, env.Now()), nil
			}
			if err := client.Namespaces().Label(ctx, t.namespace.Name, true, o.dryRun); err != nil {
				return namespaceChange{}, err
			}
			return describeTakeOver(t, env.Now()), nil
		},
		unpredicted: "Some may start at once, or be held",
	}
}

// obstaclesTo says why the label would do nothing or would stop CronJobs, and how to fix that.
func obstaclesTo(t *target) (obstacles []string) {
	switch guard := t.namespace.Guard; {
	case guard.Unread != nil:
		obstacles = append(obstacles, fmt.Sprintf("Cannot tell whether the guard exists: %v. Without it the label does nothing. Ask someone who may.", guard.Unread))
	case guard.Missing():
		obstacles = append(obstacles, "The label would do nothing, because the guard is missing. "+cronjob.InstallGuard)
	}
	if uncovered := t.leases.WhyNotRun(t.namespace.Name, t.cronJobs); uncovered != "" {
		obstacles = append(obstacles, uncovered)
	}
	return obstacles
}

func describeTakeOver(t *target, now time.Time) namespaceChange {
	n := namespaceChange{Result: resultTakenOver, phrase: "taken over"}
	switch {
	case t.namespace.Labelled():
		n.Result, n.phrase = resultUnchanged, "was already taken over"
		if !t.namespace.TakenOver() {
			n.phrase = "was already labelled"
		}
	case t.namespace.Guard.Missing():
		n.phrase = "labelled"
	}
	labelled := t.namespace
	labelled.Label = v1alpha1.TakeOverTrue
	for i := range t.cronJobs {
		c := takenWithNamespace(&t.cronJobs[i], n.Result)
		if t.views != nil && c.Result == resultTakenOver && !c.Paused {
			predictWithNamespace(&t.views[i], t.views[i].In(labelled), &c, now)
		}
		n.CronJobs = append(n.CronJobs, c)
	}

	oldWay := countWhere(n.CronJobs, func(c *change) bool { return c.TakenOverAlone })
	n.summary = fmt.Sprintf("%s: %d suspended, %d starting at once, %d taken over one by one.", words.Count(len(n.CronJobs), "CronJob"),
		countWhere(n.CronJobs, func(c *change) bool { return c.Paused }), countWhere(n.CronJobs, func(c *change) bool { return c.StartsAtOnce }), oldWay)
	if oldWay > 0 {
		n.summary += " For those, suspend does not yet mean suspend. This makes them ordinary, and Punctual goes on running them: kubectl punctual give-back --all -n " + t.namespace.Name
	}
	return n
}

func takenWithNamespace(cronJob *batchv1.CronJob, result string) change {
	c := change{Namespace: cronJob.Namespace, Name: cronJob.Name, Result: result, Paused: runner.IsPaused(cronJob), TakenOverAlone: runner.IsTakenOver(cronJob)}
	if c.TakenOverAlone {
		c.Result, c.details = resultUnchanged, append(c.details, "It is still taken over by its own label and suspend: true.")
	}
	if c.Paused {
		c.details = append(c.details, "It stays suspended.")
	}
	return c
}

func predictWithNamespace(before, after *cronjob.View, c *change, now time.Time) {
	if after.Runner == cronjob.BuiltIn || after.Runner == cronjob.Nobody {
		return
	}
	e := after.Explain(now)
	if gained := before.UnusedPolicies(now); len(gained) > 0 {
		c.GainsPolicy, c.GainsPolicies = gained.Best(), gained
		c.details = append(c.details, "The "+gained.Text()+gained.Agree(" starts", " start")+" to apply.")
	}
	c.addGains(before, after, now)
	switch {
	case cronjob.AllSlotsHeld(e):
		c.Hold, c.details = string(e.Ledger.Hold.Reason), append(c.details, e.Summary)
	case !e.Starting.IsZero():
		c.StartsAtOnce, c.details = true, append(c.details, "It starts a Job at once.")
	}
}
