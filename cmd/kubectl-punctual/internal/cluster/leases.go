package cluster

import (
	"context"
	"fmt"

	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

// Leases lists those of Punctual, in any mode.
func (c *Client) Leases(ctx context.Context, namespace string) (all []coordinationv1.Lease, _ error) {
	err := eachPage(ctx, c.CoordinationV1().Leases(namespace).List, v1alpha1.ModeLabel, func(page *coordinationv1.LeaseList) {
		all = append(all, page.Items...)
	})
	if err != nil {
		return nil, fmt.Errorf("listing Leases: %w", err)
	}
	return all, nil
}
