package main

import (
	"context"
	"fmt"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/punctual-cron/punctual/controller"
)

// handoverFlushTimeout keeps a standby from waiting long for the Lease.
const handoverFlushTimeout = 1500 * time.Millisecond

func run(ctx context.Context, o *options) error {
	logger, clk, registry := klog.FromContext(ctx), clock.RealClock{}, prometheus.NewRegistry()
	config, err := restConfig(o)
	if err != nil {
		return err
	}
	skew := newSkewGuard(clk, o.maxClockSkew)
	registry.MustRegister(skew.metrics()...)
	// This client has its own connection and no rate limit, so that the Lease
	// does not wait behind a burst. Its replies also tell the server's time.
	leaseConfig := rest.CopyConfig(config)
	leaseConfig.QPS, leaseConfig.Timeout = -1, max(time.Second, o.election.RenewDeadline.Duration/2)
	leaseConfig.Wrap(skew.listen)
	leaseClient, err := kubernetes.NewForConfig(leaseConfig)
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	if err := preflight(ctx, leaseClient, config.Host, o); err != nil {
		return err
	}

	fence := &fence{clock: clk, validFor: o.election.RenewDeadline.Duration}
	writeConfig := pooled(config, o.workers)
	writeConfig.Dial = fence.dial
	client, err := kubernetes.NewForConfig(writeConfig)
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	// With a dialer of its own, this one does not share the Lease's connection.
	config.Dial = fence.dial
	watchClient, err := kubernetes.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	policyClient, err := dynamic.NewForConfig(config)
	if err != nil {
		return fmt.Errorf("connecting to %s: %w", config.Host, err)
	}
	options := controller.Options{
		Workers: o.workers, DefaultTimeZone: o.zone, PolicyClient: policyClient, Paused: skew.tooLarge, Registerer: registry, Clock: clk,
		NoPerCronJobMetrics: !o.perCronJob, Mode: o.mode, Namespace: o.namespace, CronJobSelector: o.selector,
	}
	if o.election.LeaderElect {
		options.FlushTimeout = handoverFlushTimeout
	}
	factory := newInformerFactory(watchClient)
	var c *controller.Controller
	if o.gates.Enabled(cronJobControllerV2) {
		cronJobs, jobs := leanInformers(factory, o.namespace)
		c, err = controller.New(ctx, client, cronJobs, jobs, options)
	} else {
		c, err = controller.NewSweep(ctx, client, options)
	}
	if err != nil {
		return err
	}

	stopMetrics, err := serveMetrics(logger, o, registry, leaseClient)
	if err != nil {
		return err
	}
	defer stopMetrics()
	stopProbes, err := serve(logger, "--health-probe-bind-address", o.probeAddress, probeHandler(c), nil)
	if err != nil {
		return err
	}
	defer stopProbes()

	logger.Info("Starting Punctual", "version", buildVersion(), "server", config.Host, "defaultTimeZone", o.zone.String(),
		"mode", o.mode, "namespace", o.namespace, "cronJobSelector", o.selectorText)
	if !o.gates.Enabled(cronJobControllerV2) {
		logger.Info("Listing all CronJobs every 10 seconds; for punctual starts, pass --feature-gates=CronJobControllerV2=true")
	}
	// The informers go on after a signal, so that the last records are made from fresh state.
	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWatching()
	factory.StartWithContext(watching)
	go skew.run(ctx, func(ctx context.Context) { _, _ = leaseClient.Discovery().ServerVersionWithContext(ctx) })

	if !o.election.LeaderElect {
		c.Run(ctx)
		return nil
	}
	return lead(ctx, &o.election, describedLeases{leaseClient.CoordinationV1(), &o.shard}, fence, c.Run)
}
