package controller

import (
	"context"
	"time"

	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/controller/internal/scheduler"
	"github.com/punctual-cron/punctual/controller/internal/shadow"
)

// ShadowTotals is what a Controller in ModeShadow has found so far.
type ShadowTotals struct {
	// Agreements counts the slots that both controllers start.
	Agreements int64
	// Differences counts the other slots by "KIND/REASON", as in the metric's labels.
	Differences map[string]int64
	// WorstLateness is the built-in controller's, over the agreements.
	WorstLateness time.Duration
}

// ShadowTotals returns zeros in the other modes.
func (c *Controller) ShadowTotals() ShadowTotals {
	if s, ok := c.reconciler.(shadowing); ok {
		return ShadowTotals(s.Totals())
	}
	return ShadowTotals{}
}

// shadowing takes the place of the scheduler.
type shadowing struct {
	*shadow.Shadow
	policies *scheduler.PolicyStatus
}

// Sync leaves it to each of the two to know its own keys.
func (s shadowing) Sync(ctx context.Context, key queue.Key, priority queue.Priority) queue.Next {
	if next := s.policies.Sync(ctx, key, priority); next != (queue.Next{}) {
		return next
	}
	return s.Shadow.Sync(ctx, key, priority)
}
