package plan_test

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/internal/plan"
)

// The FNV-1a 64 hash of "shop/report" is 44s modulo 1m, 1m44s modulo 5m,
// 21m44s modulo 30m or 1h, and 1h21m44s modulo 2h.
func spreadOver(limit time.Duration) spec { return spec{Spread: &metav1.Duration{Duration: limit}} }

func TestSpreadDelaysAStartButNotItsSlotOrName(t *testing.T) {
	for _, c := range []struct {
		schedule  string
		spread    time.Duration
		slot, due string
	}{
		{everyHour, 5 * time.Minute, "09:00", "09:01:44"},
		{"0 9 * * *", 2 * time.Hour, "09:00", "10:21:44"},
		{everyHour, 2 * time.Hour, "09:00", "09:21:44"},
		{"0,1 9 * * *", 5 * time.Minute, "09:00", "09:00:44"},
		{"@every 1h", 5 * time.Minute, "09:30", "09:31:44"},
	} {
		t.Run(c.schedule+" "+c.spread.String(), func(t *testing.T) {
			s := governed(t, c.schedule, "08:30", spreadOver(c.spread))
			p := s.run(short(at(c.due).Add(-time.Second)), did{})
			equal(t, "the timer", short(p.WakeAt), c.due)
			equal(t, "the next run", short(p.Record.Ledger.NextRun), c.due)
			s.restartAt(c.due)
			p = s.expect(c.due, want{start: c.slot})
			equal(t, "the name", p.Start.Name, fmt.Sprint("report-", at(c.slot).Unix()/60))
			equal(t, "the due time", short(p.Start.Due), c.due)
			equal(t, "lastScheduleTime", short(p.Record.Status.LastSchedule), c.slot)
		})
	}
}

func TestLatenessCountsFromTheDueTime(t *testing.T) {
	skip := spreadOver(5 * time.Minute)
	skip.MissedRuns = "Skip"
	for name, c := range map[string]struct {
		spec    spec
		options []option
		back    string
		want    did
	}{
		"Skip at a minute":   {skip, nil, "09:02:44", did{starts: "09:00"}},
		"Skip past a minute": {skip, nil, "09:02:45", did{misses: "Skipped 09:00"}},
		"at the deadline":    {spreadOver(5 * time.Minute), []option{deadline(10)}, "09:01:54", did{starts: "09:00"}},
		"past the deadline": {spreadOver(5 * time.Minute), []option{deadline(10)}, "09:01:55",
			did{misses: "DeadlineExceeded 09:00", warnings: "MissSchedule"}},
		"before the next is due": {spreadOver(5 * time.Minute), nil, "10:01:43", did{starts: "09:00"}},
		"once the next is due": {spreadOver(5 * time.Minute), nil, "10:01:44",
			did{starts: "10:00", misses: "Superseded 09:00", warnings: "MissSchedule"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := governed(t, everyHour, "08:30", c.spec, c.options...)
			s.restartAt(c.back)
			s.run(c.back, c.want)
		})
	}
}

func TestAHeldSlotLastsUntilTheNextIsDue(t *testing.T) {
	s := governed(t, everyHour, "08:30", spreadOver(5*time.Minute), forbid)
	s.add(manualJob("08:40"))
	s.run("09:01:44", did{})
	equal(t, "the timer", short(s.run("10:00", did{}).WakeAt), "10:01:44")
	s.run("10:01:44", did{misses: "Blocked 09:00", warnings: "MissSchedule"})
}

func TestSpreadGoesByTheRealGapAcrossAClockChange(t *testing.T) {
	for name, c := range map[string]struct{ schedule, created, slot, due string }{
		// 01:30 and 03:30 are one hour apart on this night, and 02:00 and 03:00 are two.
		"spring": {"30 1,3 * * *", "2027-03-28 00:00", "2027-03-28 00:30", "2027-03-28 00:51:44"},
		"autumn": {"0 2,3 * * *", "2027-10-30 23:00", "2027-10-31 00:00", "2027-10-31 01:21:44"},
	} {
		t.Run(name, func(t *testing.T) {
			s := governed(t, c.schedule, c.created, spreadOver(2*time.Hour), inZone("Europe/Berlin"))
			equal(t, "the timer", short(s.run(c.slot, did{}).WakeAt), c.due)
			s.run(c.due, did{starts: c.slot})
		})
	}
}

func TestFiltersJudgeTheSlotAndNotTheDueTime(t *testing.T) {
	policy := spreadOver(5 * time.Minute)
	policy.Calendar = exceptCron("1-59 * * * *")
	policy.NotAfter = stamp("09:00")
	s := governed(t, everyHour, "08:30", policy)
	s.run("09:01:43", did{})
	s.run("09:01:44", did{starts: "09:00"})
}

func TestAChangeOfSpreadIsNotAnEdit(t *testing.T) {
	s := governed(t, everyHour, "08:30", spreadOver(time.Hour))
	s.run("09:00", did{})
	s.govern("09:10", spreadOver(5*time.Minute))
	equal(t, "the last edit", short(s.run("09:10", did{starts: "09:00"}).Record.Ledger.Since), "")
	s.govern("09:15", spreadOver(time.Hour))
	equal(t, "the timer", short(s.run("09:21:44", did{}).WakeAt), "10:21:44")
}

func TestAnEditKeepsASlotThatWaitsForItsDueTime(t *testing.T) {
	s := governed(t, everyHour, "08:30", spreadOver(5*time.Minute))
	s.edit("09:01", scheduled("0,30 * * * *"))
	s.run("09:01", did{})
	s.restartAt("09:01:44")
	s.run("09:01:44", did{starts: "09:00"})
}

func TestSpreadEvensOutAHerd(t *testing.T) {
	const herd, seconds = 5000, 300
	in := governed(t, everyHour, "08:30", spreadOver(seconds*time.Second)).input()
	for _, pattern := range []string{"report-%d", "tenant-%04d-backup"} {
		var starts [seconds]int
		for i := range herd {
			in.CronJob.Name = fmt.Sprintf(pattern, i)
			starts[plan.Make(in, at("08:59")).WakeAt.Sub(at("09:00"))/time.Second]++
		}
		for second, count := range starts {
			if count > 3*herd/seconds {
				t.Errorf("%s: second %d has %d starts", pattern, second, count)
			}
		}
	}
}
