package schedule_test

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/internal/testing/oracle"
)

// checkAgainstOracle asks about each focus, about instants at or beside
// random slots, and about random instants.
func checkAgainstOracle(t *testing.T, random *rand.Rand, p *oracle.Pattern, zone *time.Location, sightings []oracle.Sighting, focus ...int64) {
	t.Helper()
	s := mustParseIn(t, p.String(), zone)
	slots := p.SlotsIn(sightings)
	first, last := sightings[0].Instant, sightings[len(sightings)-1].Instant
	probes := append([]int64{first, last}, focus...)
	for range 4 {
		probes = append(probes, first+random.Int64N(last-first))
		if len(slots) > 0 {
			probes = append(probes, max(first, slots[random.IntN(len(slots))]-random.Int64N(2)))
		}
	}
	countThrough := func(instant int64) int {
		n, _ := slices.BinarySearch(slots, instant+1)
		return n
	}
	for _, probe := range probes {
		passed := countThrough(probe)
		now := time.Unix(probe, random.Int64N(2)*999_999_999).UTC()
		next, ok := s.Next(now)
		if passed < len(slots) && next.Unix() != slots[passed] || passed == len(slots) && ok && next.Unix() <= last {
			t.Fatalf("%q in %v: Next(%v) = %v, %t; the oracle has %v", p, zone, now, next, ok, slots[passed:min(passed+1, len(slots))])
		}
		previous, ok := s.Previous(now)
		if passed > 0 && previous.Unix() != slots[passed-1] || passed == 0 && ok && previous.Unix() >= first {
			t.Fatalf("%q in %v: Previous(%v) = %v, %t; the oracle has %v", p, zone, now, previous, ok, slots[max(passed-1, 0):passed])
		}
		for _, other := range []int64{last, probes[random.IntN(len(probes))]} {
			through := time.Unix(other, 0).UTC()
			if got, want := s.Count(now, through), max(countThrough(other)-passed, 0); got != int64(want) {
				t.Fatalf("%q in %v: Count(%v, %v) = %d; the oracle has %d", p, zone, now, through, got, want)
			}
		}
	}
}
