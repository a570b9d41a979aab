package main

import (
	"context"
	"time"

	"github.com/punctual-cron/punctual/test/internal/report"
	"github.com/punctual-cron/punctual/test/internal/seed"
)

// loneGap lets one start and all that follows from it end before the next.
const loneGap = 2 * time.Second

// measureLone gives each slot a CronJob of its own, because the built-in
// controller cannot start one CronJob twice in a minute.
func measureLone(ctx context.Context, s *stage) (report.Run, error) {
	population := s.population()
	if err := seed.CreateNamespaces(ctx, s.Client, population); err != nil {
		return report.Run{}, err
	}
	gap := loneGap
	if s.calendar {
		gap = time.Minute
	}
	earliest := s.earliestSlot()
	slots := map[string]time.Time{}
	err := s.enter(ctx, s.daily(earliest).Slot, func(ctx context.Context) error {
		for i := range population.CronJobs {
			name, timing := seed.CronJob(i), s.daily(earliest.Add(time.Duration(i)*gap))
			slots[name] = timing.Slot
			if err := seed.Create(ctx, s.Client, seed.Namespace(i%population.Namespaces), name, timing, population.History); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return report.Run{}, err
	}
	if err := s.awaitWrites(ctx, slots[seed.CronJob(0)], tally{jobs: population.CronJobs}); err != nil {
		return report.Run{}, err
	}
	starts, err := decodeStarts(s.timeline.seen().jobs)
	if err != nil {
		return report.Run{}, err
	}
	f, _ := account(starts, population.CronJobs, func(name string) time.Time { return slots[name] })
	delete(f, latenessP99) // of so few, it is the maximum
	return report.Run{Figures: f}, checkNoneMissed(f)
}

func loneTargets(_ *options, subject report.Subject) []report.Target {
	return append([]report.Target{ratio(subject, latenessP50, 0.25, builtInTuned)}, never(subject, earlyStarts, doubleStarts)...)
}
