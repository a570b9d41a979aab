package plan_test

import (
	"testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

func TestACalendarAddsAndDropsSlotsWithoutAMiss(t *testing.T) {
	type (
		list   = []string
		except = []v1alpha1.Exception
	)
	const daily, auckland, losAngeles = "0 9 * * *", "Pacific/Auckland", "America/Los_Angeles"
	for name, c := range map[string]struct {
		schedule, zone, from string
		calendar             calendar
		slots                list
	}{
		"alsoAt, each instant once": {daily, "UTC", "08:00", calendar{AlsoAt: list{"0,30 9 * * *", "30 9,17 * * *"}},
			list{"09:00", "09:30", "17:30", "2027-01-13 09:00"}},
		"alsoAt in the zone": {daily, "Asia/Tokyo", "01:00", calendar{AlsoAt: list{"0 18 * * *"}}, list{"09:00", "2027-01-13 00:00"}},
		"alsoAt is filtered too": {daily, "UTC", "08:00", calendar{AlsoAt: list{"0 18 * * *"}, OnlyOn: list{"L"}},
			list{"2027-01-31 09:00", "2027-01-31 18:00"}},
		"L in a leap year":   {daily, "UTC", "2028-02-01 00:00", calendar{OnlyOn: list{"L"}}, list{"2028-02-29 09:00", "2028-03-31 09:00"}},
		"L in 2100":          {daily, "UTC", "2100-02-01 00:00", calendar{OnlyOn: list{"L"}}, list{"2100-02-28 09:00"}},
		"L east of UTC":      {daily, auckland, "2028-02-01 00:00", calendar{OnlyOn: list{"L"}}, list{"2028-02-28 20:00"}},
		"L west of UTC":      {"0 20 * * *", losAngeles, "2028-02-02 00:00", calendar{OnlyOn: list{"L"}}, list{"2028-03-01 04:00"}},
		"LW":                 {daily, "UTC", "08:00", calendar{OnlyOn: list{"LW"}}, list{"2027-01-29 09:00", "2027-02-26 09:00", "2027-03-31 09:00"}},
		"15W on a Saturday":  {daily, "UTC", "2027-05-01 00:00", calendar{OnlyOn: list{"15W"}}, list{"2027-05-14 09:00", "2027-06-15 09:00"}},
		"either of two days": {daily, "UTC", "08:00", calendar{OnlyOn: list{" tue#1", "FRI#L"}}, list{"2027-01-29 09:00", "2027-02-02 09:00"}},
		"a date in the zone": {daily, auckland, "08:00", calendar{Except: except{{Date: "2027-01-13"}}}, list{"2027-01-13 20:00"}},
		"a range over a leap day": {daily, "UTC", "2028-02-27 00:00", calendar{Except: except{{From: "2028-02-28", To: "2028-03-01"}}},
			list{"2028-02-27 09:00", "2028-03-02 09:00"}},
		"a day of 25 hours": {"30 23 * * *", "Europe/Berlin", "2027-10-30 00:00", calendar{Except: except{{Date: "2027-10-31"}}},
			list{"2027-10-30 21:30", "2027-11-01 22:30"}},
		"a cron in the zone": {everyHour, "Asia/Tokyo", "08:30", exceptCron("* 18-19 * * *"), list{"11:00", "12:00"}},
		"except beats onlyOn": {daily, "UTC", "2028-02-01 00:00", calendar{OnlyOn: list{"L"}, Except: except{{Cron: "* * 29 2 *"}}},
			list{"2028-03-31 09:00"}},
		"notBefore":   {everyHour, "UTC", "08:30", calendar{NotBefore: stamp("11:00")}, list{"11:00", "12:00"}},
		"an interval": {"@every 50m", "UTC", "08:30", exceptCron("* 10 * * *"), list{"09:20", "11:00", "11:50"}},
	} {
		t.Run(name, func(t *testing.T) {
			governed(t, c.schedule, c.from, spec{Calendar: c.calendar}, inZone(c.zone)).follow(c.from, c.slots...)
		})
	}
}

func TestANarrowWindowRunsOnceAndThenRests(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{Calendar: calendar{NotBefore: stamp("10:00"), NotAfter: stamp("10:00")}})
	equal(t, "the timer", short(s.follow("08:30", "10:00").WakeAt), "")
	s.restartAt("15:00")
	s.run("15:00", did{})
}

func TestAWindowToTheEndOfTimeLeavesAReadableLedger(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{Calendar: calendar{
		NotBefore: stamp("0000-01-01T00:00:00+09:00"), NotAfter: stamp("9999-12-31T23:59:59-05:00"),
	}})
	s.restartAt("08:40")
	s.follow("08:40", "09:00")
}

func TestACalendarThatLeavesNoSlotIsAWarning(t *testing.T) {
	s := governed(t, "0 9 1 * *", "08:30", spec{})
	s.govern("08:40", spec{Calendar: calendar{OnlyOn: []string{"L"}}})
	mentions(t, s.run("08:40", did{warnings: "InvalidSchedule"}), "its policies")
}

func TestRunAllOwesNoExcludedSlot(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "RunAll", MaxCatchUp: 2, Calendar: exceptCron("* 10,12 * * *")})
	s.run("13:30", did{starts: "11:00 13:00", misses: "CatchUpLimit 09:00"})
}

func TestACalendarChangeNeverFiresThePast(t *testing.T) {
	frozen := spec{MissedRuns: "RunAll", Calendar: exceptCron("* 9,10 * * *")}
	for name, change := range map[string]func(*scene){
		"a lifted freeze":  func(s *scene) { s.govern("08:40", spec{MissedRuns: "RunAll"}) },
		"a deleted policy": func(s *scene) { s.policies = nil },
		"an added time":    func(s *scene) { s.govern("08:40", spec{Calendar: calendar{AlsoAt: []string{"15 10 * * *"}}}) },
	} {
		t.Run(name, func(t *testing.T) {
			s := governed(t, everyHour, "08:30", frozen)
			change(s)
			s.restartAt("10:30")
			unseen := did{misses: "ScheduleUncertain 09:00 to 10:00 (2)", warnings: "MissSchedule"}
			if name == "an added time" {
				unseen.misses = "ScheduleUncertain 09:00 to 10:15 (3)"
			}
			equal(t, "the last edit", short(s.run("10:30", unseen).Record.Ledger.Since), "10:30")
			s.restartAt("10:40")
			s.follow("10:40", "11:00")
		})
	}
}

func TestWithNoLedgerAnAddedTimeCountsFromWhenThePolicyWasWritten(t *testing.T) {
	for written, want := range map[string]did{"09:10": {starts: "09:15"}, "09:20": {}} {
		s := newScene(t, everyHour, "08:30", lastRan("09:00"))
		s.govern(written, spec{Calendar: calendar{AlsoAt: []string{"15 * * * *"}}})
		s.run("09:30", want)
	}
}

func TestAnOwedSlotSurvivesACalendarChangeThatStillNamesIt(t *testing.T) {
	for excluded, want := range map[string]did{
		"* 12 * * *": {starts: "09:00"},
		"* 9 * * *":  {misses: "ScheduleChanged 09:00", warnings: "MissSchedule"},
	} {
		s := governed(t, everyHour, "08:30", spec{}, forbid)
		blocker := s.add(manualJob("08:40"))
		s.run("09:00", did{})
		succeed(blocker, "09:10")
		s.govern("09:10", spec{Calendar: exceptCron(excluded)})
		s.run("09:10", want)
	}
}

func TestAnotherSpellingOfACalendarIsNotAnEdit(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{Calendar: calendar{OnlyOn: []string{"L", "TUE#2"}}})
	s.govern("08:40", spec{Calendar: calendar{OnlyOn: []string{"tue#2", "l"}}})
	equal(t, "the last edit", short(s.run("09:10", did{starts: "09:00"}).Record.Ledger.Since), "")
}

func TestACalendarChangeDoesNotShiftAnInterval(t *testing.T) {
	s := governed(t, "@every 1h", "08:20", spec{})
	s.follow("08:20", "09:20")
	s.govern("09:45", spec{Calendar: exceptCron("* 11,12 * * *")})
	s.follow("09:45", "10:20")
	s.policies = nil
	s.run("12:35", did{})
	s.restartAt("12:40")
	s.follow("12:40", "13:20", "14:20")
}
