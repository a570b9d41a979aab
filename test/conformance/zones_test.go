package conformance

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

// These zones have no clock changes, so a day there always has 24 hours.
var (
	kathmandu = time.FixedZone("Asia/Kathmandu", (5*60+45)*60)
	honolulu  = time.FixedZone("Pacific/Honolulu", -10*60*60)
)

func TestTheScheduleAndTimestampAreInTheCronJobsZone(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		east, west := harness.MinutesAgo(10).In(kathmandu), harness.MinutesAgo(10).In(honolulu)
		checkTimestamp(n.createOwing(east, cronJob().named("east").zone(kathmandu.String())), east)
		checkTimestamp(n.createOwing(west, cronJob().named("west").zone(honolulu.String())), west)
	})
}

func TestTheDefaultTimeZoneAppliesOnlyWhereNoneIsNamed(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		n := alone(t, d)
		east, west := harness.MinutesAgo(10).In(kathmandu), harness.MinutesAgo(10).In(honolulu)
		unnamed := n.createOwing(east, cronJob().named("unnamed"))
		named := n.createOwing(west, cronJob().named("named").zone(honolulu.String()))
		n.runController(harness.NoElection, "--default-time-zone="+kathmandu.String())
		checkTimestamp(unnamed, east)
		checkTimestamp(named, west)
	})
}

func TestADailyTimeThatIsSkippedRunsAtTheClockChange(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		change := zoneChange{at: time.Now().UTC().Add(80 * time.Second).Truncate(time.Minute), to: time.Hour}
		zone := n.makeZone(change, apiServerZones, controllerZones)
		skipped := change.at.Add(30 * time.Minute)
		c := n.create(cronJob().dailyAt(skipped).zone(zone))
		// On a slow machine the change may have come before the CronJob.
		c.setLastSchedule(skipped.Add(-day))
		checkTimestamp(c, change.at.In(offset(change.to)))
		c.await(nextRun(skipped.Add(day - time.Hour)))
	})
}

func TestARepeatedTimeRunsOnceIfDailyAndTwiceIfHourly(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		change := zoneChange{at: harness.MinutesAgo(10), from: time.Hour}
		zone := n.makeZone(change, apiServerZones, controllerZones)
		again := change.at.Add(5 * time.Minute)
		first := again.Add(-time.Hour).In(offset(change.from))

		hourly := n.create(cronJob().named("hourly").schedule(fmt.Sprintf("%d * * * *", again.Minute())).zone(zone))
		hourly.setLastSchedule(first)
		daily := n.createOwing(first, cronJob().named("daily").zone(zone))
		checkTimestamp(hourly, again)
		checkTimestamp(daily, first)
		daily.await(nextRun(again.Add(day)))
		daily.checkOnlyJobIsFor(first)
	})
}

// checkTimestamp checks the first Job's slot, and the offset in which it is written.
func checkTimestamp(c *subject, slot time.Time) {
	c.t.Helper()
	got := c.awaitJob(1).Annotations[batchv1.CronJobScheduledTimestampAnnotation]
	if want := slot.Format(time.RFC3339); got != want {
		c.t.Errorf("the Job of %s is for %s, want %s", c.Name, got, want)
	}
}

func offset(fromUTC time.Duration) *time.Location { return time.FixedZone("", int(fromUTC.Seconds())) }

// The directories that each program has as its ZONEINFO.
const (
	apiServerZones  = "apiserver"
	controllerZones = "controller"
)

// zoneChange is a zone whose offset from UTC changes once.
type zoneChange struct {
	at       time.Time
	from, to time.Duration
}

// makeZone makes up a zone for the given programs, and returns its name.
func (n *namespace) makeZone(change zoneChange, directories ...string) string {
	n.Helper()
	for _, directory := range directories {
		path := filepath.Join(zones, directory, n.Namespace)
		check.NoError(n, os.MkdirAll(filepath.Dir(path), 0o755))
		check.NoError(n, os.WriteFile(path, change.tzif(), 0o644))
	}
	return n.Namespace
}

// tzif encodes the zone in version 1 of the format of RFC 8536.
func (z zoneChange) tzif() []byte {
	const abbreviation = "TST\x00"
	data := append([]byte("TZif"), make([]byte, 16)...)
	// The counts of UT flags, standard flags, leap seconds, changes, offsets and letters.
	for _, count := range []uint32{0, 0, 0, 1, 2, uint32(len(abbreviation))} {
		data = binary.BigEndian.AppendUint32(data, count)
	}
	// The change, and the index of the offset that it leads to.
	data = append(binary.BigEndian.AppendUint32(data, uint32(z.at.Unix())), 1)
	for _, fromUTC := range []time.Duration{z.from, z.to} {
		data = append(binary.BigEndian.AppendUint32(data, uint32(fromUTC/time.Second)), 0, 0)
	}
	return append(data, abbreviation...)
}
