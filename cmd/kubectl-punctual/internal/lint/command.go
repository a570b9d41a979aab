// Package lint is the plugin's lint command. It also reads manifests for next.
package lint

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cli"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/check"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/terminal"
)

const (
	exitErrors     = 1
	exitUnreadable = 2
)

// notChecked keeps exit code 1 for findings, so a script can tell them from a run that checked nothing.
func notChecked(err error) error {
	return cli.ExitError{Code: exitUnreadable, Message: terminal.Safe(err.Error())}
}

type options struct {
	flags   *genericclioptions.ConfigFlags
	streams genericiooptions.IOStreams

	files         []string
	allNamespaces bool
	selector      string
	output        string
	strict        bool
	ignored       []string
}

// NewCommand returns the lint command. Its errors have a method ExitCode() int.
func NewCommand(flags *genericclioptions.ConfigFlags, streams genericiooptions.IOStreams) *cobra.Command {
	o := &options{flags: flags, streams: streams}
	command := &cobra.Command{
		Use:   "lint [-f FILE]...",
		Short: "Find mistakes and surprises in CronJobs, policies and freezes",
		Long: `Check CronJobs, policies and freezes, in files or on the cluster.

An error is something that the API server would refuse, or that can never make a
Job. A warning is a surprise, or a difference between Punctual and the built-in
controller. A note never changes the exit code. With -f, no cluster or
kubeconfig is used.

The exit code is 0 with no errors, 1 with errors, and 2 if input cannot be read.`,
		Example: `  # Check every manifest below a folder
  kubectl punctual lint -f deploy/

  # Check what a chart renders
  helm template ./chart | kubectl punctual lint -f -

  # Before switching to Punctual, see what it would do differently
  kubectl punctual lint -A`,
		SilenceUsage:      true,
		SilenceErrors:     true,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if err := o.validate(args); err != nil {
				return notChecked(err)
			}
			ctx := command.Context()
			err := untilInterrupted(ctx, func() error { return o.run(ctx, time.Now()) })
			if errors.Is(err, errInterrupted) {
				return notChecked(err)
			}
			return err
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return notChecked(err) })
	set := command.Flags()
	set.StringArrayVarP(&o.files, "filename", "f", nil, "A file, a folder, or - for standard input; may be repeated")
	set.BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "Check every namespace of the cluster")
	set.StringVarP(&o.selector, "selector", "l", "", "Check only the cluster's CronJobs with these labels")
	set.StringVarP(&o.output, "output", "o", "", "Print json or yaml")
	set.BoolVar(&o.strict, "strict", false, "Exit with 1 on warnings too")
	set.StringSliceVar(&o.ignored, "ignore", nil, "Leave out this `check`; may be repeated")
	cobra.CheckErr(command.RegisterFlagCompletionFunc("ignore", cobra.FixedCompletions(check.Ignorable(), cobra.ShellCompDirectiveNoFileComp)))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)))
	return command
}

func (o *options) validate(args []string) error {
	switch {
	case len(args) > 0:
		return fmt.Errorf("unexpected argument %q: put -f before each file, or name their folder", args[0])
	case o.output != "" && !slices.Contains(formats, o.output):
		return fmt.Errorf("-o must be json or yaml, not %q", o.output)
	case len(o.files) > 0 && (o.allNamespaces || o.selector != ""):
		return errors.New("-A and -l choose CronJobs on a cluster, and cannot go with -f")
	}
	known := check.Ignorable()
	for _, name := range o.ignored {
		if !slices.Contains(known, name) {
			return fmt.Errorf("--ignore: %q is not one of these checks: %s", manifest.Shorten(name), strings.Join(known, ", "))
		}
	}
	return nil
}

var errInterrupted = errors.New("interrupted")

// untilInterrupted returns as soon as ctx ends. The plugin catches Ctrl-C, and
// nothing can cancel a read of standard input, a long parse or a write to a full
// pipe, so that work is left behind for the process's exit to end.
func untilInterrupted(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		if ctx.Err() == nil {
			return err
		}
	case <-ctx.Done():
	}
	return errInterrupted
}

func (o *options) run(ctx context.Context, now time.Time) error {
	var in check.Input
	var findings []check.Finding
	var err error
	if len(o.files) > 0 {
		findings = Files{Paths: o.files, Stdin: o.streams.In, Namespace: ptr.Deref(o.flags.Namespace, "")}.load(&in)
	} else {
		err = o.loadCluster(ctx, &in)
	}
	if err != nil {
		return notChecked(err)
	}
	r := newReport(&in, append(findings, in.Check(now)...), o.ignored)
	if err := r.print(o.streams.Out, o.output); err != nil {
		return notChecked(err)
	}
	switch {
	case slices.ContainsFunc(r.Findings, func(f check.Finding) bool { return f.Check == check.Unreadable }):
		return cli.ExitError{Code: exitUnreadable}
	case r.Errors > 0:
		return cli.ExitError{Code: exitErrors}
	case o.strict && r.Warnings > 0:
		return cli.ExitError{Code: exitErrors, Message: "there are warnings, and --strict is set"}
	}
	return nil
}
