package plan_test

import (
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

// missedNine has a fact that only its ledger holds: 09:00 was missed. Were that
// lost, the slot would start, since the deadline has been raised.
func missedNine(t *testing.T) (s *scene, olderLedger string) {
	s = newScene(t, "0 * * * *", "07:30", deadline(60))
	s.sync("08:00")
	olderLedger = s.cronJob.Annotations[v1alpha1.LedgerAnnotation]
	s.sync("09:10")
	s.edit("09:15", deadline(3600))
	return s, olderLedger
}

func TestARunningControllerPrefersItsOwnLedger(t *testing.T) {
	_, older := missedNine(t)
	for name, damage := range map[string]option{"absent": wiped, "older": annotated(older), "unreadable": annotated("{")} {
		t.Run(name, func(t *testing.T) {
			s, _ := missedNine(t)
			damage(s.cronJob)
			equal(t, "the misses", describe(s.expect("09:20", want{}).Record.Ledger.Misses), "DeadlineExceeded 09:00")
		})
	}
}

func TestAnotherLeadersNewerLedgerBeatsOurOwn(t *testing.T) {
	s, older := missedNine(t)
	ledger, err := v1alpha1.ParseLedger(older)
	if err != nil {
		t.Fatal(err)
	}
	s.remembered = &plan.Record{Ledger: ledger}
	s.expect("09:20", want{})
}

func TestAnUnusableLedgerIsRebuiltFromStatusAndJobs(t *testing.T) {
	const settled = `"latestSlot":"2027-01-12T09:00:00Z"`
	for name, c := range map[string]struct {
		damage  option
		warning string
	}{
		"absent":        {wiped, ""},
		"another UID's": {annotated(`{"version":1,"uid":"other",` + settled + `}`), ""},
		"unreadable":    {annotated("{"), "LedgerRebuilt"},
		"oversized":     {annotated(`{"version":1,"uid":"report-uid",` + settled + strings.Repeat(" ", 64<<10) + `}`), "LedgerRebuilt"},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := missedNine(t)
			c.damage(s.cronJob)
			s.restart()
			equal(t, "the UID", s.expect("09:20", want{start: "09:00", warnings: c.warning}).Record.Ledger.UID, s.cronJob.UID)

			c.damage(s.cronJob)
			s.restart()
			s.expect("09:30", want{warnings: c.warning})
		})
	}
}

func TestARestoredCronJobRunsNoPastSlot(t *testing.T) {
	s := newScene(t, "0 * * * *", "05:30")
	s.sync("06:00")
	s.cronJob.UID, s.cronJob.CreationTimestamp, s.cronJob.Status = "restored", *stamp("09:10"), batchv1.CronJobStatus{}
	s.jobs = nil
	s.restart()
	equal(t, "the timer", short(s.expect("09:20", want{}).WakeAt), "10:00")
}

func TestTheLedgerKeepsTheLastFiveMisses(t *testing.T) {
	s := newScene(t, "0 * * * *", "09:30")
	for hour := 11; hour <= 23; hour += 2 {
		s.sync(fmt.Sprintf("%d:00", hour))
		s.restart()
	}
	equal(t, "the misses", describe(s.sync("23:30").Record.Ledger.Misses),
		"Superseded 14:00, Superseded 16:00, Superseded 18:00, Superseded 20:00, Superseded 22:00")
}

func TestAStoredTimeUpToThreeHoursAheadIsWaitedFor(t *testing.T) {
	s := newScene(t, "0 * * * *", "11:30")
	s.sync("12:00")
	s.restart()
	equal(t, "the timer", short(s.expect("09:00", want{}).WakeAt), "13:00")
	s.expect("12:00", want{})
	s.expect("13:00", want{start: "13:00"})
}

func TestAStoredTimeFurtherAheadIsIgnoredWithOneWarning(t *testing.T) {
	for name, ahead := range map[string]option{
		"lastScheduleTime, just":     lastRan("12:00:31"),
		"lastScheduleTime, 400 days": lastRan("2028-02-16 09:00"),
		"the latest slot":            annotated(`{"version":1,"uid":"report-uid","latestSlot":"2028-02-16T09:00:00Z"}`),
		"the last edit":              annotated(`{"version":1,"uid":"report-uid","since":"2028-02-16T09:00:00Z"}`),
		"the creation time":          func(c *batchv1.CronJob) { c.CreationTimestamp = *stamp("2028-02-16 09:00") },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "* * * * *", "06:00", ahead)
			equal(t, "the timer", short(s.expect("09:00:30", want{warnings: "StoredTimeAhead"}).WakeAt), "09:01")
			// Were the starting point to move with each plan, no slot would ever be owed.
			s.restart()
			s.expect("09:01:20", want{start: "09:01"})
			s.expect("09:02", want{start: "09:02"})
		})
	}
}

func TestABelievableLedgerOutranksALastScheduleTimeFarAhead(t *testing.T) {
	s := newScene(t, "0 * * * *", "07:30")
	s.sync("08:00")
	lastRan("2028-02-16 09:00")(s.cronJob)
	s.restart()
	s.expect("09:10", want{start: "09:00", warnings: "StoredTimeAhead"})
}

// A ledger that cannot be read back would be written again for ever.
func requireReadableLedger(t *testing.T, s *scene) {
	t.Helper()
	if problem := plan.NewCronJob(s.cronJob).LedgerProblem; problem != "" {
		t.Errorf("the plan's own ledger is unreadable: %s", problem)
	}
}

func TestALongScheduleLeavesAReadableLedger(t *testing.T) {
	for _, items := range []int{400, 4_000, 10_000, 50_000} {
		s := newScene(t, strings.Repeat("0,", items)+"0 9 * * *", "08:00")
		s.sync("09:00")
		requireReadableLedger(t, s)
	}
}

func FuzzNoAnnotationStopsACronJob(f *testing.F) {
	for _, fields := range []string{
		`"revision":3,"schedule":"0 * * * *","timeZone":"UTC","latestSlot":"2027-01-12T08:00:00Z"`,
		`"schedule":"@every 10s","timeZone":"Asia/Tokyo","since":"2027-01-12T11:00:00Z","carried":"2027-01-12T10:59:00Z"`,
		`"hold":{"reason":"Blocked","slot":"2027-01-12T08:00:00Z","job":"x"},"warned":["a"],"counted":["b"]`,
		`"countedThrough":"9999-12-31T23:59:59Z","lastFailure":{"job":"x","time":"0001-01-01T00:00:00Z"}`,
		`"revision":1125899906842624`,
		`"failuresInARow":1125899906842624`,
		`"latestSlot":"2027-01-12T07:00:00Z","misses":[{"reason":"Superseded","last":"2027-01-12T07:00:00Z","count":1125899906842624}]`,
		`"misses":[` + strings.Repeat("{},", 300) + `{}],"latestSlot":"2027-01-12T09:00:00Z"`,
		`"lastFailure":{"job":"` + strings.Repeat("<", 4000) + `","time":"2027-01-12T08:00:00Z"}`,
	} {
		f.Add(`{"version":1,"uid":"report-uid",` + fields + `}`)
	}
	f.Fuzz(func(t *testing.T, annotation string) {
		s := newScene(t, "0 * * * *", "05:30", annotated(annotation))
		s.add(fail(scheduledJob("06:00"), "06:10"))
		if p := s.sync("09:00"); p.Start != nil {
			equal(t, "the slot", short(p.Start.Slot), "09:00")
		}
		requireReadableLedger(t, s)
		s.restart()
		if p := s.sync("13:00"); p.Start == nil || short(p.Start.Slot) != "13:00" {
			t.Errorf("four hours later the plan starts %+v", p.Start)
		}
	})
}
