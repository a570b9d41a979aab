package plan_test

import (
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/punctual-cron/punctual/internal/plan"
)

func TestFollowingTheTimerVisitsEachSlot(t *testing.T) {
	// New York skips 02:00 to 03:00 at 07:00 UTC on 14 March, and repeats 01:00 at 06:00 UTC on 7 November.
	const newYork = "America/New_York"
	for name, c := range map[string]struct{ schedule, zone, created, slots string }{
		"a question mark":       {"0 9 ? * *", "UTC", "08:00", "09:00, 2027-01-13 09:00"},
		"a step past the range": {"*/90 * * * *", "UTC", "08:10", "09:00, 10:00"},
		"an empty list item":    {"1,,2 * * * *", "UTC", "08:00", "08:01, 08:02, 09:01"},
		"a descriptor":          {"@monthly", "UTC", "08:00", "2027-02-01 00:00, 2027-03-01 00:00"},
		"a leap day":            {"0 0 29 2 *", "UTC", "2096-03-01 00:00", "2104-02-29 00:00"},
		"a zone":                {"0 9 * * *", "Asia/Kolkata", "00:00", "03:30, 2027-01-13 03:30"},
		"an interval":           {"@every 90m", "UTC", "08:07:03", "09:37:03, 11:07:03"},
		"ten seconds":           {"@every 10s", "UTC", "08:00", "08:00:10, 08:00:20, 08:00:30, 08:00:40, 08:00:50, 08:01"},
		"a skipped fixed time":  {"30 2 * * *", newYork, "2027-03-14 00:00", "2027-03-14 07:00, 2027-03-15 06:30"},
		"two skipped times":     {"10,40 2 * * *", newYork, "2027-03-14 00:00", "2027-03-14 07:00, 2027-03-15 06:10"},
		"a repeated fixed time": {"30 1 * * *", newYork, "2027-11-07 00:00", "2027-11-07 05:30, 2027-11-08 06:30"},
		"a skipped hour":        {"*/30 2 * * *", newYork, "2027-03-14 00:00", "2027-03-15 06:00"},
		"a repeated hour":       {"30 * * * *", newYork, "2027-11-07 05:00", "2027-11-07 05:30, 2027-11-07 06:30, 2027-11-07 07:30"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.schedule, c.created, inZone(c.zone))
			p, taken := s.expect(c.created, want{}), map[string]bool{}
			for slot := range strings.SplitSeq(c.slots, ", ") {
				equal(t, "the timer", short(p.WakeAt), slot)
				if p = s.expect(slot, want{start: slot}); p.Start != nil {
					equal(t, "the reuse of "+p.Start.Name, taken[p.Start.Name], false)
					taken[p.Start.Name] = true
				}
			}
		})
	}
}

func TestJobsAreNamedAndStampedAsTheBuiltInControllersAre(t *testing.T) {
	// 09:00 UTC is 1799744400 in Unix time.
	for _, c := range []struct{ schedule, created, zone, name, stamp string }{
		{"0 9 * * *", "08:00", "UTC", "report-29995740", "2027-01-12T09:00:00Z"},
		{"0 18 * * *", "08:00", "Asia/Tokyo", "report-29995740", "2027-01-12T18:00:00+09:00"},
		{"@every 1m", "08:59", "UTC", "report-29995740", "2027-01-12T09:00:00Z"},
		{"@every 59s", "08:59:01", "UTC", "report-1799744400", "2027-01-12T09:00:00Z"},
	} {
		if start := newScene(t, c.schedule, c.created, inZone(c.zone)).expect("09:00", want{start: "09:00"}).Start; start != nil {
			equal(t, "the name for "+c.schedule, start.Name, c.name)
			equal(t, "the timestamp for "+c.schedule, start.Slot.Format(time.RFC3339), c.stamp)
		}
	}
}

func TestTheDefaultZoneAppliesOnlyWhereNoneIsNamed(t *testing.T) {
	tokyo, err := time.LoadLocation("Asia/Tokyo")
	if err != nil {
		t.Fatal(err)
	}
	for wake, options := range map[string][]option{
		"09:00": nil,
		"18:00": {inZone("UTC")},
		"17:00": {scheduled("CRON_TZ=Europe/Paris 0 18 * * *")},
		"23:00": {scheduled("TZ=America/New_York 0 18 * * *")},
	} {
		s := newScene(t, "0 18 * * *", "08:00", options...)
		s.zone = tokyo
		equal(t, "the timer", short(s.sync("08:00").WakeAt), wake)
	}
}

func TestAnIntervalDoesNotShift(t *testing.T) {
	s := newScene(t, "@every 6h", "01:07")
	s.expect("07:07:40", want{start: "07:07"})
	s.restart()
	equal(t, "the timer after a restart", short(s.expect("10:00", want{}).WakeAt), "13:07")
	s.restart()
	s.edit("11:00", wiped, deadline(60))
	equal(t, "the timer without a ledger", short(s.expect("11:00", want{}).WakeAt), "13:07")
	p := s.expect("14:00", want{misses: "DeadlineExceeded 13:07", warnings: "MissSchedule"})
	equal(t, "the timer after a miss", short(p.WakeAt), "19:07")
}

func TestAFaultyScheduleGetsOneWarningAndKeepsItsStatus(t *testing.T) {
	for name, c := range map[string]struct {
		fault         option
		warning, wake string
	}{
		"never fires":      {scheduled("0 0 31 2 *"), "InvalidSchedule", ""},
		"an empty set":     {scheduled(", * * * *"), "InvalidSchedule", ""},
		"nonsense":         {scheduled("soon"), "UnparseableSchedule", ""},
		"only TZ=":         {scheduled("TZ="), "UnparseableSchedule", ""},
		"only TZ=0":        {scheduled("TZ=0"), "UnparseableSchedule", ""},
		"only CRON_TZ=UTC": {scheduled("CRON_TZ=UTC"), "UnparseableSchedule", ""},
		"an unknown zone":  {inZone("Mars/Olympus"), "UnknownTimeZone", ""},
		"a zone prefix":    {scheduled("TZ=UTC 0 9 * * *"), "UnsupportedSchedule", "09:00"},
		"a short interval": {scheduled("@every 1s"), "UnsupportedSchedule", "08:00:10"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "0 9 * * *", "08:00", c.fault, keeps(0, 0))
			job := s.add(manualJob("08:00"))
			p := s.expect("08:00", want{warnings: c.warning})
			equal(t, "the timer", short(p.WakeAt), c.wake)
			equal(t, "active", names(p.Record.Status.Active), "manual")

			succeed(job, "08:00:05")
			s.restart()
			p = s.expect("08:00:09", want{})
			equal(t, "lastSuccessfulTime", short(p.Record.Status.LastSuccess), "08:00:05")
			equal(t, "the pruned Jobs", names(p.Prune), "manual")
		})
	}
}

func TestAFaultThatReturnsIsReportedAgain(t *testing.T) {
	s := newScene(t, "soon", "08:00")
	s.expect("08:00", want{warnings: "UnparseableSchedule"})
	s.edit("08:10", scheduled("5 * * * *"))
	s.expect("08:10", want{})
	s.edit("08:20", scheduled("soon"))
	s.expect("08:20", want{warnings: "UnparseableSchedule"})
}

func TestEventMessagesAreBoundedAndPrintable(t *testing.T) {
	message := plan.Warning("Reason", "\x1b[2J\n"+strings.Repeat("é", 100_000)).Message
	if len(message) > 1024 || !utf8.ValidString(message) || strings.ContainsAny(message, "\x1b\n") {
		t.Errorf("the message is %q", message)
	}
}
