package controller

import (
	"context"
	"time"

	"k8s.io/client-go/kubernetes"
	"k8s.io/klog/v2"

	"github.com/punctual-cron/punctual/controller/internal/queue"
)

const sweepEvery = 10 * time.Second

// NewSweep returns a controller that lists all CronJobs and Jobs every 10
// seconds and needs no informers. It cannot meet deadlines under 10 seconds, or
// see a Job that ends and is deleted between two sweeps. The context only
// supplies the logger.
func NewSweep(ctx context.Context, client kubernetes.Interface, options Options) (*Controller, error) {
	c, err := newController(ctx, client, options, false)
	if err != nil {
		return nil, err
	}
	c.driver = &sweepDriver{c: c}
	return c, nil
}

type sweepDriver struct {
	c *Controller
}

func (d *sweepDriver) hasSynced() bool { return true }

func (d *sweepDriver) waitForSync(context.Context) bool { return true }

// wakeAt has nothing to do, since every sweep syncs every key.
func (d *sweepDriver) wakeAt(*queue.Queue, queue.Key, time.Time) {}

func (d *sweepDriver) run(ctx context.Context) {
	ticker := d.c.options.Clock.NewTicker(sweepEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
		}
		switch err := d.c.list(ctx); {
		case err == nil:
			d.c.pods.sweep(ctx)
			d.c.enqueueAll()
		case d.c.Restored():
			return
		case ctx.Err() == nil:
			klog.FromContext(ctx).Error(err, "Skipping a sweep")
		}
	}
}
