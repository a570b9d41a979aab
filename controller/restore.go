package controller

import (
	"context"
	"time"

	"k8s.io/klog/v2"

	"github.com/punctual-cron/punctual/controller/internal/scheduler"
)

// storeInheritedFor is about how long a restored Lease keeps every replica from leading.
const storeInheritedFor = 15 * time.Second

// Restored reports whether Run has returned because etcd was restored from a backup.
// Go on with new informers and a new Controller, whose Options.Predecessor is this one.
func (c *Controller) Restored() bool { return c.table.Restored() }

// StoreInherited writes down the slots that Options.Predecessor saw start, in case another
// replica becomes the leader. Call it before the election. It takes at most 15 seconds.
func (c *Controller) StoreInherited(ctx context.Context) {
	if c.options.Mode == ModeShadow {
		return
	}
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	c.finishWithin(storeInheritedFor, giveUp, func() {
		for {
			err := scheduler.StoreInherited(ctx, c.table, c.api, c.api, c.options.Workers, c.options.Clock.Now())
			if err == nil {
				return
			}
			if !c.sleep(ctx, time.Second) {
				klog.FromContext(ctx).Error(err, "Could not store all the slots that ran since the backup; another leader may repeat them")
				return
			}
		}
	})
}
