package trigger

import (
	"context"
	"errors"
	"fmt"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/outcome"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/podlogs"
	"github.com/punctual-cron/punctual/internal/plan"
)

// printLog leaves it to the Job whether the command fails.
func printLog(ctx context.Context, env *cli.Env, client *cluster.Client, job *batchv1.Job) {
	out := env.Printer.Out
	if env.Printer.Format != "" {
		out = env.Printer.ErrOut
	}
	err := podlogs.Print(ctx, client.Clientset, job, podlogs.Options{Follow: true, EndLines: true, Note: env.Printer.Note, Clock: env.Clock}, out)
	if err != nil && ctx.Err() == nil {
		env.Printer.Note("Waiting without the log: " + err.Error())
	}
}

func awaitSuccess(ctx context.Context, env *cli.Env, waiter *outcome.Waiter, job string) error {
	var told string
	run, err := waiter.Wait(ctx, job, func(trouble v1alpha1.Cause) {
		// The kubelet's message changes with each try.
		if trouble.Reason != "" && trouble.Reason != told {
			told = trouble.Reason
			env.Printer.Note("Waiting: " + plan.DescribeCause(trouble))
		}
	})
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted; Job %s goes on", job)
	case err != nil:
		return err
	}
	result := "job.batch/" + job + " " + outcome.Describe(&run)
	if run.Outcome != v1alpha1.OutcomeSucceeded {
		return errors.New(result)
	}
	env.Printer.Note(result)
	return nil
}
