package schedule_test

import (
	"archive/zip"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/internal/testing/oracle"
)

var seed = flag.Uint64("seed", 1, "seed of the property tests")

func newRandom(t *testing.T) *rand.Rand {
	t.Logf("-seed=%d", *seed)
	return rand.New(rand.NewPCG(*seed, 0))
}

// change is a zone's move from one offset to another, all in seconds.
type change struct {
	instant, before, after int64
}

func changesOf(zone *time.Location, fromYear, untilYear int) []change {
	var changes []change
	for now := time.Date(fromYear, 1, 1, 0, 0, 0, 0, zone); ; {
		_, before := now.Zone()
		_, end := now.ZoneBounds()
		if end.IsZero() || end.Year() >= untilYear {
			return changes
		}
		if !end.After(now) {
			end = now.Add(24 * time.Hour)
		}
		if _, after := end.Zone(); after != before {
			changes = append(changes, change{end.Unix(), int64(before), int64(after)})
		}
		now = end
	}
}

// distinctZones returns one zone for each history of changes in Go's database.
func distinctZones(t *testing.T) (zones []*time.Location, changes [][]change) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	archive, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	seen := map[string]bool{}
	for _, file := range archive.File {
		data, err := fs.ReadFile(archive, file.Name)
		if err != nil {
			t.Fatal(err)
		}
		zone, err := time.LoadLocationFromTZData(file.Name, data)
		if err != nil {
			t.Fatal(err)
		}
		history := changesOf(zone, 1970, 2042)
		if key := fmt.Sprint(history); len(history) > 0 && !seen[key] {
			seen[key] = true
			zones, changes = append(zones, zone), append(changes, history)
		}
	}
	if len(zones) < 250 {
		t.Fatalf("found only %d distinct zones", len(zones))
	}
	return zones, changes
}

// randomPattern favours the given dial, so that clock changes near it matter.
// Its minutes are multiples of grain.
func randomPattern(random *rand.Rand, near oracle.Dial, grain int) *oracle.Pattern {
	oneOf := func(fields ...oracle.Field) oracle.Field { return fields[random.IntN(len(fields))] }
	minute := func() int { return random.IntN(60/grain) * grain }
	hour := func() int { return (near.Hour + 23 + random.IntN(3)) % 24 }
	p := &oracle.Pattern{
		Minute: oneOf(oracle.EveryNth(grain, 0, 59), oracle.EveryNth(grain*(2+random.IntN(30)), 0, 59),
			oracle.ListOf(near.Minute/grain*grain), oracle.ListOf(minute()), oracle.ListOf(0, minute(), minute())),
		Hour: oneOf(oracle.EveryNth(1+random.IntN(3), 0, 23), oracle.RangeOf(0, 23), oracle.RangeOf(random.IntN(near.Hour+1), near.Hour),
			oracle.ListOf(near.Hour), oracle.ListOf(hour()), oracle.ListOf(hour(), hour(), random.IntN(24))),
		Day: oracle.EveryNth(1, 1, 31), Month: oracle.EveryNth(1, 1, 12), Weekday: oracle.EveryNth(1, 0, 6),
	}
	if random.IntN(2) == 0 {
		p.Day = oneOf(p.Day, oracle.ListOf(near.Day), oracle.ListOf(29+random.IntN(3)), oracle.EveryNth(2+random.IntN(9), 1, 31))
		p.Month = oneOf(p.Month, oracle.ListOf(near.Month), oracle.ListOf(2, 1+random.IntN(12)))
		p.Weekday = oneOf(p.Weekday, p.Weekday, oracle.ListOf(near.Weekday), oracle.ListOf(random.IntN(7)), oracle.RangeOf(1, 5))
	}
	return p
}

func checkAround(t *testing.T, random *rand.Rand, zone *time.Location, c change, margin time.Duration, patterns int) {
	t.Helper()
	tick := time.Minute
	if c.instant%60 != 0 || c.before%60 != 0 || c.after%60 != 0 {
		tick = time.Second
	}
	repeated := max(c.before-c.after, 0)
	sightings := oracle.Watch(zone, time.Unix(c.instant-repeated, 0).Add(-margin), time.Unix(c.instant+repeated, 0).Add(margin), tick)
	for range patterns {
		near := oracle.DialAt(c.instant + min(c.before, c.after) + random.Int64N(max(c.after-c.before, repeated)))
		checkAgainstOracle(t, random, randomPattern(random, near, 1), zone, sightings,
			c.instant-1, c.instant, c.instant+repeated/2, c.instant+repeated-1)
	}
}

// Each zone has its last two changes checked, which show its present rule, and
// one at random. So has the first change of each size at each local time.
func TestAgreesWithOracleAroundClockChangesOfEveryZone(t *testing.T) {
	t.Parallel()
	random := newRandom(t)
	zones, changes := distinctZones(t)
	type kind struct{ size, localTime int64 }
	seen := map[kind]bool{}
	for i, zone := range zones {
		chosen := random.IntN(len(changes[i]))
		for j, c := range changes[i] {
			k := kind{c.after - c.before, (c.instant + c.before) % 86400}
			if !seen[k] || j == chosen || j >= len(changes[i])-2 {
				checkAround(t, random, zone, c, 2*time.Hour, 6)
			}
			seen[k] = true
		}
	}
	t.Logf("%d zones, %d kinds of change", len(zones), len(seen))
}

func TestAgreesWithOracleOverYears(t *testing.T) {
	t.Parallel()
	random := newRandom(t)
	for _, tc := range []struct {
		zone        string
		from, years int
		tick        time.Duration
	}{
		{"America/New_York", 2031, 11, time.Hour}, // where stored changes end and the rule begins
		{"Pacific/Apia", 2010, 3, time.Hour},
		{"Europe/London", 1967, 5, time.Hour},
		{"Africa/Casablanca", 2086, 3, time.Hour},
		{"America/Santiago", 2099, 2, time.Hour},
		{"Australia/Lord_Howe", 2499, 2, 30 * time.Minute},
		{"Europe/Berlin", 2899, 2, time.Hour},
		{"Europe/Dublin", 9996, 3, time.Hour},
		{"UTC", 1, 2, time.Hour},
	} {
		zone := mustLoadZone(t, tc.zone)
		from := time.Date(tc.from, 1, 1, 0, 0, 0, 0, time.UTC)
		sightings := oracle.Watch(zone, from, from.AddDate(tc.years, 0, 0), tc.tick)
		changes := append(changesOf(zone, tc.from+1, tc.from+tc.years), change{instant: from.AddDate(1, 0, 0).Unix()})
		for range 25 {
			c := changes[random.IntN(len(changes))]
			p := randomPattern(random, oracle.DialAt(c.instant+min(c.before, c.after)), int(tc.tick/time.Minute))
			checkAgainstOracle(t, random, p, zone, sightings, c.instant-1, c.instant)
		}
	}
}

func TestAgreesWithOracleWhenChangesOverlap(t *testing.T) {
	t.Parallel()
	random := newRandom(t)
	start := at(t, "2026-06-30T23:00:00Z").Unix()
	for range 100 {
		var changes []change
		for i := range int64(4) {
			changes = append(changes, change{instant: start + i*1800 + random.Int64N(30)*60, after: random.Int64N(13)*900 - 5400})
		}
		zone, err := time.LoadLocationFromTZData(fmt.Sprint(changes), zoneFile(t, "", changes...))
		if err != nil {
			t.Fatal(err)
		}
		sightings := oracle.Watch(zone, time.Unix(start-4*3600, 0), time.Unix(start+6*3600, 0), time.Minute)
		for _, c := range changes {
			p := randomPattern(random, oracle.DialAt(c.instant+c.after), 1)
			checkAgainstOracle(t, random, p, zone, sightings, c.instant-1, c.instant)
		}
	}
}
