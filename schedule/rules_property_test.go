package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/internal/testing/oracle"
	"github.com/punctual-cron/punctual/schedule"
)

func TestOnlyOnAgreesWithOracleInEveryKindOfMonth(t *testing.T) {
	first := utcMinute(t, "2000-01-01")
	end := first.AddDate(28, 0, 0)
	days := map[string][]time.Time{}
	for day := first; day.Before(end); day = day.AddDate(0, 0, 1) {
		for _, name := range oracle.NamesOfDay(day) {
			days[name] = append(days[name], day)
		}
	}
	for name, want := range days {
		s := mustApply(t, mustParse(t, "@daily", "UTC"), onlyOn(name))
		for i := range want[1:] {
			wantNext(t, s, want[i], want[i+1])
			wantPrevious(t, s, want[i+1].Add(-time.Second), want[i])
		}
	}
}

// trial is a random schedule and rules, with the slots that brute force leaves.
type trial struct {
	expression string
	rules      schedule.Rules
	slots      []int64
}

func randomTrial(random *rand.Rand, zone *time.Location, near oracle.Dial, sightings []oracle.Sighting) trial {
	first, last := sightings[0].Instant, sightings[len(sightings)-1].Instant
	someTime := func() time.Time { return time.Unix(first+random.Int64N(last-first), 0).In(zone) }
	var tr trial
	if random.IntN(4) == 0 {
		seconds := []int64{45, 60, 90, 120, 840, 3600, 25_201}[random.IntN(7)]
		tr.expression = fmt.Sprintf("@every %ds", seconds)
		for slot := (first + seconds - 1) / seconds * seconds; slot <= last; slot += seconds {
			tr.slots = append(tr.slots, slot)
		}
	} else {
		var expressions []string
		for range 1 + random.IntN(3) {
			p := randomPattern(random, near, 1)
			expressions, tr.slots = append(expressions, p.String()), append(tr.slots, p.SlotsIn(sightings)...)
		}
		tr.expression, tr.rules.AlsoAt = expressions[0], expressions[1:]
		slices.Sort(tr.slots)
		tr.slots = slices.Compact(tr.slots)
	}
	drop := func(dropped func(local time.Time) bool) {
		tr.slots = slices.DeleteFunc(tr.slots, func(slot int64) bool { return dropped(time.Unix(slot, 0).In(zone)) })
	}
	for range random.IntN(4) {
		p := randomPattern(random, near, 1)
		tr.rules.Except = append(tr.rules.Except, schedule.Exception{Cron: p.String()})
		drop(func(local time.Time) bool {
			shown := oracle.DialAt(oracle.LocalSeconds(local.Unix(), zone))
			return p.Matches(&shown)
		})
	}
	for range random.IntN(3) {
		start := someTime()
		from, to := start.Format(time.DateOnly), start.AddDate(0, 0, random.IntN(2)).Format(time.DateOnly)
		from, to = min(from, to), max(from, to)
		tr.rules.Except = append(tr.rules.Except, schedule.Exception{From: from, To: to})
		drop(func(local time.Time) bool { date := local.Format(time.DateOnly); return from <= date && date <= to })
	}
	if random.IntN(4) == 0 {
		// The sightings span under a week, so a weekday stands for one date.
		a, b := someTime(), someTime()
		for _, day := range []time.Time{a, b} {
			tr.rules.OnlyOn = append(tr.rules.OnlyOn, fmt.Sprintf("%v#%d", day.Weekday(), (day.Day()+6)/7))
		}
		drop(func(local time.Time) bool { return local.Weekday() != a.Weekday() && local.Weekday() != b.Weekday() })
	}
	// The window also keeps answers within what the oracle has watched.
	tr.rules.NotBefore, tr.rules.NotAfter = time.Unix(first+random.Int64N(9999), 0), time.Unix(last-random.Int64N(9999), 0)
	drop(func(local time.Time) bool { return local.Before(tr.rules.NotBefore) || local.After(tr.rules.NotAfter) })
	return tr
}

func TestRulesAgreeWithOracleAroundClockChanges(t *testing.T) {
	random := newRandom(t)
	// These change by an hour, by half an hour, at midnight, back over midnight and by a day.
	for _, name := range []string{"America/New_York", "Australia/Lord_Howe", "America/Sao_Paulo", "America/St_Johns", "Pacific/Apia"} {
		zone := mustLoadZone(t, name)
		for _, c := range changesOf(zone, 2010, 2012) {
			const margin = 40 * time.Hour
			sightings := oracle.Watch(zone, time.Unix(c.instant, 0).Add(-margin), time.Unix(c.instant, 0).Add(margin), time.Minute)
			for range 40 {
				tr := randomTrial(random, zone, oracle.DialAt(c.instant+min(c.before, c.after)), sightings)
				s := mustApply(t, mustParseIn(t, tr.expression, zone), tr.rules)
				if wantExactly(t, s, tr.slots); t.Failed() {
					t.Fatalf("%q in %s under %+v", tr.expression, name, tr.rules)
				}
			}
		}
	}
}

func wantExactly(t *testing.T, s schedule.Schedule, slots []int64) {
	t.Helper()
	start, end := utcMinute(t, "2000-01-01"), utcMinute(t, "2030-01-01")
	var forwards, backwards []int64
	for slot, ok := s.Next(start); ok; slot, ok = s.Next(slot) {
		forwards = append(forwards, slot.Unix())
	}
	for slot, ok := s.Previous(end); ok; slot, ok = s.Previous(slot.Add(-time.Second)) {
		backwards = append(backwards, slot.Unix())
	}
	slices.Reverse(backwards)
	if !slices.Equal(forwards, slots) || !slices.Equal(backwards, slots) {
		t.Errorf("Next finds %d slots and Previous %d, which are not the oracle's %d", len(forwards), len(backwards), len(slots))
	}
	wantCount(t, s, start, end, int64(len(slots)))
}
