package schedule_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The oracle shares nothing with the package, not even the parser. It watches a
// clock tick by tick, and applies the rule as the package comment words it.

// field is one cron field: its text, and the values that the text was made from.
type field struct {
	text   string
	values uint64
}

func (f field) has(value int) bool { return f.values&(1<<value) != 0 }

func everyNth(n, low, high int) field {
	f := field{text: "*"}
	if n > 1 {
		f.text = "*/" + strconv.Itoa(n)
	}
	for value := low; value <= high; value += n {
		f.values |= 1 << value
	}
	return f
}

func listOf(values ...int) field {
	var f field
	for _, value := range values {
		f.text += "," + strconv.Itoa(value)
		f.values |= 1 << value
	}
	f.text = f.text[1:]
	return f
}

func rangeOf(low, high int) field {
	return field{strconv.Itoa(low) + "-" + strconv.Itoa(high), everyNth(1, low, high).values}
}

type pattern struct {
	minute, hour, day, month, weekday field
}

func (p *pattern) String() string {
	return strings.Join([]string{p.minute.text, p.hour.text, p.day.text, p.month.text, p.weekday.text}, " ")
}

func (p *pattern) followsClock() bool {
	return p.minute.text[0] == '*' || p.hour.text[0] == '*' || p.hour.values == 1<<24-1
}

func (p *pattern) matches(d *dial) bool {
	if !p.minute.has(d.minute) || !p.hour.has(d.hour) || !p.month.has(d.month) {
		return false
	}
	if p.day.text == "*" || p.weekday.text == "*" {
		return p.day.has(d.day) && p.weekday.has(d.weekday)
	}
	return p.day.has(d.day) || p.weekday.has(d.weekday)
}

// dial is a whole minute on a local clock.
type dial struct {
	minute, hour, day, month, weekday int
}

func dialAt(localSeconds int64) dial {
	t := time.Unix(localSeconds, 0).UTC()
	_, month, day := t.Date()
	hour, minute, _ := t.Clock()
	return dial{minute, hour, day, int(month), int(t.Weekday())}
}

// sighting is a dial that the clock showed, or jumped over, at an instant.
type sighting struct {
	dial
	instant          int64
	skipped, repeats bool
}

// watch needs every slot and clock change to fall on a tick, and from to lie
// outside any repeated time.
func watch(zone *time.Location, from, through time.Time, tick time.Duration) []sighting {
	step := int64(tick / time.Second)
	sightings := make([]sighting, 0, through.Sub(from)/max(tick, time.Minute)+1)
	highest := localSeconds(from.Unix(), zone)
	for instant, last := from.Unix()+step, through.Unix(); instant <= last; instant += step {
		shown := localSeconds(instant, zone)
		for skipped := highest + step; skipped < shown; skipped += step {
			if skipped%60 == 0 {
				sightings = append(sightings, sighting{dial: dialAt(skipped), instant: instant, skipped: true})
			}
		}
		if shown%60 == 0 {
			sightings = append(sightings, sighting{dial: dialAt(shown), instant: instant, repeats: shown <= highest})
		}
		highest = max(highest, shown)
	}
	return sightings
}

func localSeconds(instant int64, zone *time.Location) int64 {
	_, offset := time.Unix(instant, 0).In(zone).Zone()
	return instant + int64(offset)
}

func (p *pattern) slotsIn(sightings []sighting) []int64 {
	var slots []int64
	follows := p.followsClock()
	for i := range sightings {
		s := &sightings[i]
		if follows && s.skipped || !follows && s.repeats {
			continue
		}
		if p.matches(&s.dial) {
			slots = append(slots, s.instant)
		}
	}
	return slices.Compact(slots)
}

// checkAgainstOracle asks about each focus, about instants at or beside
// random slots, and about random instants.
func checkAgainstOracle(t *testing.T, random *rand.Rand, p *pattern, zone *time.Location, sightings []sighting, focus ...int64) {
	t.Helper()
	s := mustParseIn(t, p.String(), zone)
	slots := p.slotsIn(sightings)
	first, last := sightings[0].instant, sightings[len(sightings)-1].instant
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
