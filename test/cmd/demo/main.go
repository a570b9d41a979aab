// Command demo is `make run`: Punctual, a few CronJobs and a policy on a throwaway
// control plane, with a line for each Job that starts or ends.
package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

//go:embed cronjobs.yaml
var exampleCronJobs []byte

//go:embed policies.yaml
var examplePolicies []byte

func main() {
	if err := runUntilInterrupted(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func runUntilInterrupted() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	fmt.Println("Starting etcd, kube-apiserver and kube-controller-manager on loopback...")
	c, err := cluster.Start(ctx, cluster.Options{})
	if err != nil {
		return unlessInterrupted(ctx, err)
	}
	runErr := unlessInterrupted(ctx, run(ctx, c))
	if err := c.Stop(); err != nil {
		return errors.Join(runErr, err)
	}
	fmt.Println("\nStopped the cluster and removed its files.")
	return runErr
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

func run(ctx context.Context, c *cluster.Cluster) error {
	stopKubelet, err := kubelet.Start(ctx, c.Client)
	if err != nil {
		return err
	}
	defer stopKubelet()

	if err := c.InstallPolicyCRD(ctx); err != nil {
		return err
	}
	if err := c.Apply(ctx, examplePolicies); err != nil {
		return err
	}
	punctual, err := c.StartPunctual(cluster.PunctualOptions{Args: []string{"--feature-gates=CronJobControllerV2=true"}})
	if err != nil {
		return err
	}
	if err := punctual.WaitReady(ctx); err != nil {
		return err
	}
	if err := c.Apply(ctx, exampleCronJobs); err != nil {
		return err
	}
	if err := introduce(ctx, c, punctual); err != nil {
		return err
	}
	stopFeed, err := startFeed(ctx, c.Client, os.Stdout)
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
