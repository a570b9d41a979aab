// Command demo is `make run`: Punctual, a few CronJobs and a policy on a throwaway
// control plane, with a line for each Job that starts or ends. With -node it is
// `make run-node`, and real containers run.
package main

import (
	"context"
	_ "embed"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/node"
)

//go:embed cronjobs.yaml
var exampleCronJobs []byte

//go:embed policies.yaml
var examplePolicies []byte

func main() {
	realNode := flag.Bool("node", false, "run real containers on a real node; needs root")
	flag.Parse()
	if err := runUntilInterrupted(*realNode); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func runUntilInterrupted(realNode bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	switch {
	case !realNode:
		return runWithStandIn(ctx)
	case node.InSandbox():
		return unlessInterrupted(ctx, runOnNode(ctx))
	default:
		return runInSandbox(ctx)
	}
}

// unlessInterrupted drops an error that the user's Ctrl-C caused.
func unlessInterrupted(ctx context.Context, err error) error {
	select {
	case <-ctx.Done():
		return nil
	default:
		return err
	}
}

// run returns when ctx ends or Punctual does. access tells the user how to reach the cluster.
func run(ctx context.Context, c *cluster.Cluster, access func(*cluster.Punctual) string) error {
	if err := c.InstallPolicyCRD(ctx); err != nil {
		return err
	}
	if err := c.InstallHistoryCRD(ctx); err != nil {
		return err
	}
	if err := c.Apply(ctx, examplePolicies); err != nil {
		return err
	}
	receiversFile, stopReceiver, err := startReceiver(c.Dir, feed{os.Stdout})
	if err != nil {
		return err
	}
	defer stopReceiver()
	punctual, err := c.StartPunctual(cluster.PunctualOptions{Args: []string{"--feature-gates=CronJobControllerV2=true", "--receivers-file=" + receiversFile}})
	if err != nil {
		return err
	}
	if err := punctual.WaitReady(ctx); err != nil {
		return err
	}
	if err := c.Apply(ctx, exampleCronJobs); err != nil {
		return err
	}
	if err := introduce(ctx, c, access(punctual)); err != nil {
		return err
	}
	stopFeed, err := startFeed(ctx, c, os.Stdout)
	if err != nil {
		return err
	}
	defer stopFeed()

	code, err := punctual.Wait(ctx)
	if err != nil {
		return err
	}
	return fmt.Errorf("punctual exited with code %d; its log:\n%s", code, punctual.Log())
}
