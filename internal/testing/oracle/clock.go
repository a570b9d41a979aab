// Package oracle finds a schedule's slots by brute force, for tests. It shares
// nothing with package schedule, not even the parser. It watches a clock tick by
// tick, and applies the rules as docs/behaviour.md words them.
package oracle

import "time"

// Dial is a whole minute on a local clock.
type Dial struct {
	Minute, Hour, Day, Month, Weekday int
}

// DialAt takes Unix seconds with the zone's offset added.
func DialAt(localSeconds int64) Dial {
	t := time.Unix(localSeconds, 0).UTC()
	_, month, day := t.Date()
	hour, minute, _ := t.Clock()
	return Dial{minute, hour, day, int(month), int(t.Weekday())}
}

// Sighting is a dial that the clock showed, or jumped over, at an instant.
type Sighting struct {
	Dial             Dial
	Instant          int64
	Skipped, Repeats bool
}

// Watch needs every slot and clock change to fall on a tick, and from to lie
// outside any repeated time.
func Watch(zone *time.Location, from, through time.Time, tick time.Duration) []Sighting {
	step := int64(tick / time.Second)
	sightings := make([]Sighting, 0, through.Sub(from)/max(tick, time.Minute)+1)
	highest := LocalSeconds(from.Unix(), zone)
	for instant, last := from.Unix()+step, through.Unix(); instant <= last; instant += step {
		shown := LocalSeconds(instant, zone)
		for skipped := highest + step; skipped < shown; skipped += step {
			if skipped%60 == 0 {
				sightings = append(sightings, Sighting{Dial: DialAt(skipped), Instant: instant, Skipped: true})
			}
		}
		if shown%60 == 0 {
			sightings = append(sightings, Sighting{Dial: DialAt(shown), Instant: instant, Repeats: shown <= highest})
		}
		highest = max(highest, shown)
	}
	return sightings
}

// LocalSeconds adds the zone's offset to Unix seconds.
func LocalSeconds(instant int64, zone *time.Location) int64 {
	_, offset := time.Unix(instant, 0).In(zone).Zone()
	return instant + int64(offset)
}
