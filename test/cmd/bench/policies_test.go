package main

import (
	"testing"
	"time"

	"github.com/punctual-cron/punctual/test/internal/seed"
)

func TestAControllerThatIgnoresTheSpreadFailsItsTargets(t *testing.T) {
	const total, spread = 1000, 20 * time.Second
	slot := time.Unix(1_800_000_000, 0)
	var spreadOut, together []start
	for i := range total {
		s := start{namespace: seed.Namespace(0), cronJob: seed.CronJob(i), slot: slot, created: slot, lateness: 0.25}
		together = append(together, s)
		offset := spreadOffset(s.namespace, s.cronJob, spread)
		s.created, s.lateness = slot.Add(offset), s.lateness+offset.Seconds()
		spreadOut = append(spreadOut, s)
	}
	if f := accountForSpread(spreadOut, total, slot, spread); f[earlyStarts] != 0 || f[latenessMax] != 0.25 || f[busiestSecond] > 3 {
		t.Errorf("starts at their due times gave %v", f)
	}
	if f := accountForSpread(together, total, slot, spread); f[earlyStarts] < total*0.9 || f[busiestSecond] != spread.Seconds() {
		t.Errorf("starts all at the slot gave %v", f)
	}
}
