package main

import (
	"context"

	"k8s.io/klog/v2"

	"github.com/punctual-cron/punctual/internal/crds"
)

// logCRDs never stops the start. Every policy and freeze that an older CRD holds can
// be read, and none can exist without its CRD, so each slot is still decided rightly.
func logCRDs(ctx context.Context, discovery crds.Discovery) {
	ctx, cancel := context.WithTimeout(ctx, preflightTimeout)
	defer cancel()
	logger := klog.FromContext(ctx)
	switch state, err := crds.Check(ctx, discovery); {
	case err != nil:
		logger.Error(err, "Cannot check the CRDs")
	case state.None():
		logger.Info("No CRD is installed; running without policies, freezes and histories until they are")
	case state.Skipped():
		logger.Error(nil, crds.SkippedText, "missing", state.Missing, "outdated", state.Outdated)
	}
}
