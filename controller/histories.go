package controller

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
)

const (
	// historyRetry is how soon a CRD that comes later is noticed.
	historyRetry = sweepEvery
	// The first check for orphans waits, so that it is not in the way of a new leader's starts.
	firstOrphanCheck = 30 * time.Minute
	orphanCheckEvery = 12 * time.Hour
)

// keepHistories waits until histories can be kept, and removes those that have outlived their CronJobs.
func (c *Controller) keepHistories(ctx context.Context) {
	logger, nextCheck := klog.FromContext(ctx), firstOrphanCheck
	for c.sleep(ctx, historyRetry) {
		var err error
		nextCheck -= historyRetry
		switch {
		case !c.histories.Available():
			if err = c.histories.Probe(ctx); c.histories.Available() {
				c.enqueueAll()
			}
		case nextCheck <= 0 && !c.options.Paused():
			nextCheck = orphanCheckEvery
			names := c.table.Names()
			err = c.histories.RemoveOrphans(ctx, func(namespace, name string) bool {
				return names.Has(types.NamespacedName{Namespace: namespace, Name: name})
			})
		}
		if err != nil && ctx.Err() == nil {
			logger.Error(err, "Cannot look after the CronJobHistories")
		}
	}
}
