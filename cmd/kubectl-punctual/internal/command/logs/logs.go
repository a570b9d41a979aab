// Package logs has the command that finds the log of a CronJob's run.
package logs

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/podlogs"
	"github.com/punctual-cron/punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/internal/explain"
	"github.com/punctual-cron/punctual/internal/report"
	"github.com/punctual-cron/punctual/internal/when"
)

type options struct {
	failed, follow bool
	job, container string
}

// NewCommand returns the logs command.
func NewCommand(env *cli.Env) *cobra.Command {
	var o options
	cmd := &cobra.Command{
		Use:   "logs NAME",
		Short: "Print the log of a CronJob's latest run, or of its latest failure",
		Long: `Print the log of the newest Pod of a CronJob's latest Job. For a Job that failed,
take the Pod that is to blame. If that is gone, print the end of its log that a
policy's keepLog has kept, or else say how the run ended and why. Only the log
goes to standard output.

Lines of a Pod with several containers begin with the container's name. On a
terminal, control codes in the log are not obeyed.`,
		Example: `  kubectl punctual logs nightly-report --failed
  kubectl punctual logs nightly-report --follow`,
		Args:              cli.OneName,
		ValidArgsFunction: cli.CompleteName(env),
		RunE:              func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), env, args[0], &o) },
	}
	cmd.Flags().BoolVar(&o.failed, "failed", false, "Take the latest Job that failed, or that waits to retry")
	cmd.Flags().StringVar(&o.job, "job", "", "Take the Job of this `name`")
	cmd.Flags().BoolVarP(&o.follow, "follow", "f", false, "Wait for the Pod, and go on through retries until the Job ends")
	cmd.Flags().StringVarP(&o.container, "container", "c", "", "Print only the container of this `name`")
	cmd.MarkFlagsMutuallyExclusive("failed", "job")
	return cmd
}

func run(ctx context.Context, env *cli.Env, name string, o *options) error {
	client, err := env.Connect(env.KubeFlags)
	if err != nil {
		return err
	}
	now := env.Now()
	past, err := client.Histories().Past(ctx, name, now)
	if err != nil {
		return err
	}
	var pods cronjob.Pods
	if o.failed {
		// A Job's status does not show a container that keeps crashing.
		if pods, err = client.Pods().Of(ctx, unfinished(past.Jobs)); err != nil {
			env.Printer.Note("A Job that is retrying may be left out: " + err.Error())
		}
	}
	ended, job := choose(past, pods, o, now)
	if ended == nil && job == nil {
		return nothingFound(past, o)
	}
	if job != nil {
		// The list left out its spec.
		listed := job
		job, err = client.Clientset.BatchV1().Jobs(listed.Namespace).Get(ctx, listed.Name, metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err) && ended != nil:
			job = nil
		case err != nil:
			return err
		}
	}
	if job == nil {
		env.Printer.Note(ending(ended, now))
		if hasKeptLog(ended, o.container) {
			return printKeptLog(env, ended, "The Job is gone.")
		}
		noteLostLog(env, ended, "The Job is gone, and its log with it.")
		return nil
	}

	heading := fmt.Sprintf("Job %s started %s ago and is unfinished.", job.Name, when.Age(job.CreationTimestamp.Time, now))
	if ended != nil {
		heading = ending(ended, now)
	}
	env.Printer.Note(heading)
	return printLog(ctx, env, client, job, ended, o)
}

// printLog takes a nil run for an unfinished Job.
func printLog(ctx context.Context, env *cli.Env, client *cluster.Client, job *batchv1.Job, ended *v1alpha1.Run, o *options) error {
	isKept := hasKeptLog(ended, o.container)
	if isKept {
		// Other Pods of the Job may be left.
		pods, err := podlogs.Pods(ctx, client.Clientset, job)
		left := podlogs.Blame(job, pods)
		left.Cause.Message = ended.Cause.Message
		if err == nil && (left.Log.Pod == "" || left.Cause != ended.Cause) {
			return printKeptLog(env, ended, "The Pod is gone.")
		}
	}
	err := podlogs.Print(ctx, client.Clientset, job, podlogs.Options{
		Follow: o.follow && ended == nil, Container: o.container, Note: env.Printer.Note, Clock: env.Clock,
		Blamed: o.failed || ended != nil && report.IsFailure(ended),
	}, env.Printer.Out)
	switch {
	case err == nil, o.follow && errors.Is(ctx.Err(), context.Canceled):
		return nil
	case isKept && ctx.Err() == nil:
		return printKeptLog(env, ended, "The Pod's log cannot be read: "+err.Error()+".")
	case !errors.Is(err, podlogs.ErrNoLog):
		return err
	case ended != nil:
		noteLostLog(env, ended, "It has no log: its Pods are gone, or never started.")
		return nil
	}
	pods, err := podlogs.Pods(ctx, client.Clientset, job)
	if err == nil {
		env.Printer.Note(report.WithCause("It has no log yet", explain.CauseOf(job, pods)) + " --follow waits for one.")
	}
	return err
}

// unfinished returns the newest first.
func unfinished(jobs []batchv1.Job) (found []*batchv1.Job) {
	for i := range jobs {
		if !report.HasEnded(&jobs[i]) {
			found = append(found, &jobs[i])
		}
	}
	slices.SortFunc(found, func(a, b *batchv1.Job) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return found
}

// hasFailed reports whether an unfinished Job is failing, or has had a Pod or a container fail.
func hasFailed(job *batchv1.Job, pods []corev1.Pod, now time.Time) bool {
	trouble := report.TroubleOf(job, nil, now)
	return trouble.State == report.StateRetrying || trouble.State == report.StateFailing ||
		trouble.Cause.Reason == v1alpha1.CausePodNotStopping || explain.CauseOf(job, pods).ExitCode != 0
}

// choose returns a run that has ended, with its Job unless that is gone, or else an unfinished Job alone.
func choose(past *cluster.Past, pods cronjob.Pods, o *options, now time.Time) (ended *v1alpha1.Run, job *batchv1.Job) {
	for i := range past.History.Runs {
		run := &past.History.Runs[i]
		wanted := run.Job != "" && (o.job == "" || run.Job == o.job) && (!o.failed || report.IsFailure(run))
		if wanted && (ended == nil || o.failed || !run.Start.Before(&ended.Start)) {
			ended = run
		}
	}
	for i := range past.Jobs {
		other := &past.Jobs[i]
		wanted := !report.HasEnded(other) && (o.job == "" || other.Name == o.job) && (!o.failed || hasFailed(other, pods[other.UID], now))
		if wanted && (job == nil || job.CreationTimestamp.Before(&other.CreationTimestamp)) {
			job = other
		}
	}
	if ended == nil || job != nil && (o.follow || !job.CreationTimestamp.Before(&ended.Start)) {
		return nil, job
	}
	return ended, report.JobOf(ended, past.Jobs)
}

func nothingFound(past *cluster.Past, o *options) error {
	what := "Job"
	if o.failed {
		what = "failed Job"
	} else if o.job != "" {
		what = "Job " + o.job
	}
	if past.History.Unread != nil {
		return fmt.Errorf("%s has no %s now, and %w", past.Name, what, past.History.Unread)
	}
	return fmt.Errorf("%s has no %s, now or in its history", past.Name, what)
}

func ending(run *v1alpha1.Run, now time.Time) string {
	return "Job " + run.Job + " " + report.Ending(run, now)
}
