package main

import (
	"context"
	"time"

	"github.com/punctual-cron/punctual/test/internal/report"
	"github.com/punctual-cron/punctual/test/internal/seed"
)

func measureIdle(ctx context.Context, s *stage) (report.Run, error) {
	if err := seed.CreateNamespaces(ctx, s.Client, s.population()); err != nil {
		return report.Run{}, err
	}
	if err := s.prepare(ctx, s.population(), s.daily(time.Now().Add(day/2).Truncate(time.Second))); err != nil {
		return report.Run{}, err
	}
	before, err := s.firstReading(ctx)
	if err != nil {
		return report.Run{}, err
	}
	if err := s.waitUntil(ctx, time.Now().Add(s.idleFor)); err != nil {
		return report.Run{}, err
	}
	after, err := s.lastReading(ctx)
	if err != nil {
		return report.Run{}, err
	}
	made := after.requests.since(before.requests)
	return report.Run{Requests: made.byKind, Figures: figures{
		cpuPercent:    100 * (after.contender.cpu - before.contender.cpu) / s.idleFor.Seconds(),
		memoryNow:     after.contender.memory,
		otherRequests: float64(made.exceptLeases),
	}}, nil
}

func idleTargets(_ *options, subject report.Subject) []report.Target {
	return append(never(subject, otherRequests), report.Target{Of: subject, Figure: cpuPercent, AtMost: 1})
}
