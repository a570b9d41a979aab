package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/punctual-cron/punctual/test/internal/report"
)

// measurePods needs no kubelet: it times a Pod's creation, and the Pod stays Pending.
func measurePods(ctx context.Context, s *stage) (report.Run, error) {
	slot, err := s.prepareDaily(ctx, s.population())
	if err != nil {
		return report.Run{}, err
	}
	total := s.load.CronJobs
	if err := s.awaitWrites(ctx, slot, tally{jobs: total, pods: total}); err != nil {
		return report.Run{}, err
	}
	seen := s.timeline.seen()
	starts, err := decodeStarts(seen.jobs)
	if err != nil {
		return report.Run{}, err
	}
	var waits []float64
	hasPod := map[string]bool{}
	for _, pod := range seen.pods {
		if job := pod.key[:strings.LastIndex(pod.key, "-")]; !hasPod[job] {
			hasPod[job] = true
			waits = append(waits, pod.at.Sub(slot).Seconds())
		}
	}
	if len(waits) < total {
		return report.Run{}, fmt.Errorf("MISSING PODS: only %d of %d Jobs have one", len(waits), total)
	}
	f, _ := account(starts, total, allAt(slot))
	f[podP50], f[podP99], f[podMax] = percentiles(waits)
	return report.Run{Figures: f, Curve: report.Curve(waits)}, checkNoneMissed(f)
}
