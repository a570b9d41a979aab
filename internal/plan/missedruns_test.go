package plan_test

import (
	"testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

func TestMissedRunsDecidesWhatAnOutageCosts(t *testing.T) {
	for name, c := range map[string]struct {
		spec    spec
		options []option
		back    string
		want    did
	}{
		"by default": {spec{}, nil, "11:30", did{starts: "11:00", misses: "Superseded 09:00 to 10:00 (2)", warnings: "MissSchedule"}},
		"RunLatest ignores maxCatchUp": {spec{MissedRuns: "RunLatest", MaxCatchUp: 10}, nil, "10:30",
			did{starts: "10:00", misses: "Superseded 09:00", warnings: "MissSchedule"}},
		"Skip":                  {spec{MissedRuns: "Skip"}, nil, "11:30", did{misses: "Skipped 09:00 to 11:00 (3)"}},
		"Skip at a minute":      {spec{MissedRuns: "Skip"}, nil, "10:01:00", did{starts: "10:00", misses: "Skipped 09:00"}},
		"Skip past a minute":    {spec{MissedRuns: "Skip"}, nil, "09:01:01", did{misses: "Skipped 09:00"}},
		"RunAll":                {spec{MissedRuns: "RunAll"}, nil, "11:30", did{starts: "09:00 10:00 11:00"}},
		"RunAll at its limit":   {spec{MissedRuns: "RunAll", MaxCatchUp: 3}, nil, "11:30", did{starts: "09:00 10:00 11:00"}},
		"RunAll over its limit": {spec{MissedRuns: "RunAll", MaxCatchUp: 2}, nil, "12:30", did{starts: "11:00 12:00", misses: "CatchUpLimit 09:00 to 10:00 (2)"}},
		"RunAll keeps ten": {spec{MissedRuns: "RunAll"}, nil, "19:30",
			did{starts: "10:00 11:00 12:00 13:00 14:00 15:00 16:00 17:00 18:00 19:00", misses: "CatchUpLimit 09:00"}},
		"RunAll after a year": {spec{MissedRuns: "RunAll", MaxCatchUp: 1}, nil, "2028-01-12 09:30",
			did{starts: "2028-01-12 09:00", misses: "CatchUpLimit 09:00 to 2028-01-12 08:00 (8760)"}},
		"RunAll within the deadline": {spec{MissedRuns: "RunAll"}, []option{deadline(5400)}, "12:30",
			did{starts: "11:00 12:00", misses: "DeadlineExceeded 09:00 to 10:00 (2)", warnings: "MissSchedule"}},
		"RunAll on an interval": {spec{MissedRuns: "RunAll", MaxCatchUp: 2}, []option{scheduled("@every 50m")}, "11:30",
			did{starts: "10:10 11:00", misses: "CatchUpLimit 09:20"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := governed(t, everyHour, "08:30", c.spec, c.options...)
			s.restartAt(c.back)
			s.run(c.back, c.want)
			s.restartAt(c.back)
			s.run(c.back, did{})
		})
	}
}

func TestSkipSparesASlotThatWaitedInTheControllersOwnQueue(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "Skip"})
	s.restartAt("09:00:30")
	s.run("09:20", did{starts: "09:00"})
}

func TestSkipCoversAnOutageInWhichTheScheduleWasEdited(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "Skip"})
	s.edit("10:10", scheduled("0,20 * * * *"))
	s.restartAt("10:30")
	s.editSeen = at("10:10") // by a standby
	p := s.run("10:30", did{misses: "Skipped 09:00 to 10:20 (3)"})
	equal(t, "the Normal events", reasons(p, false), "MissSchedule")
}

func TestOnlyAStartWithALaterSlotOwedIsBacklog(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "RunAll"})
	equal(t, "09:00 being backlog", s.plan("10:30").Start.Backlog, true)
	s.add(scheduledJob("09:00"))
	equal(t, "10:00 being backlog", s.plan("10:30").Start.Backlog, false)
}

func TestRunAllRunsABacklogOneAfterAnotherAcrossRestarts(t *testing.T) {
	for name, concurrency := range map[string]option{"Forbid": forbid, "Replace": replace} {
		t.Run(name, func(t *testing.T) {
			s := governed(t, everyHour, "08:30", spec{MissedRuns: "RunAll"}, concurrency)
			p := s.run("11:10", did{starts: "09:00"})
			equal(t, "the hold", p.Record.Ledger.Hold, v1alpha1.Hold{Reason: "Blocked", Slot: at("10:00"), Job: "09:00"})
			s.restartAt("11:15")
			s.run("11:15", did{})
			fail(s.newest(), "11:20")
			s.run("11:20", did{starts: "10:00"})

			succeed(s.newest(), "11:30")
			wiped(s.cronJob)
			s.restartAt("11:30")
			s.run("11:30", did{starts: "11:00"})
		})
	}
}

func TestUnderRunAllOnlyANewlyDueSlotReplacesAJob(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "RunAll"}, replace)
	equal(t, "the timer", short(s.run("10:30", did{starts: "09:00"}).WakeAt), "11:00")
	s.run("10:59:59", did{})
	s.run("11:00", did{deletes: "09:00", starts: "10:00"})
	succeed(s.newest(), "11:10")
	s.run("11:10", did{starts: "11:00"})
}

func TestAnAPIServerWhoseClockLagsDoesNotMakeABacklogReplaceItself(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "RunAll"}, replace)
	s.run("10:30", did{starts: "09:00"})
	s.run("11:00", did{deletes: "09:00", starts: "10:00"})
	s.newest().CreationTimestamp = *stamp("10:59:59")
	s.run("11:00", did{})
	s.run("12:00", did{deletes: "10:00", starts: "11:00"})
}

func TestRunAllKeepsTheSlotsThatALongJobHolds(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "RunAll", MaxCatchUp: 2}, forbid)
	s.run("09:00", did{starts: "09:00"})
	s.run("10:00", did{})
	s.run("11:00", did{})
	// A whole slot lost to a Job is a Warning, whichever limit dropped it.
	s.run("12:00", did{misses: "Blocked 10:00", warnings: "MissSchedule"})
	succeed(s.newest(), "12:10")
	s.run("12:10", did{starts: "11:00"})
}

func TestEachSlotOfABacklogHasItsOwnDeadline(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "RunAll"}, forbid, deadline(9000))
	s.run("11:10", did{starts: "09:00"})
	equal(t, "the timer", short(s.run("12:00", did{}).WakeAt), "12:30:01")
	s.run("12:30:01", did{misses: "Blocked 10:00", warnings: "MissSchedule"})
	succeed(s.newest(), "12:40")
	s.run("12:40", did{starts: "11:00"})
}

func TestAnEditKeepsTheBacklogThatTheNewScheduleNamesToo(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "RunAll"}, forbid)
	s.run("12:10", did{starts: "09:00"})
	s.edit("12:40", scheduled("0,30 */2 * * *"))
	s.run("12:40", did{misses: "ScheduleChanged 11:00", warnings: "MissSchedule"})
	for _, slot := range []string{"10:00", "12:00", ""} {
		succeed(s.newest(), "12:50")
		s.restartAt("12:50")
		s.run("12:50", did{starts: slot})
	}
	s.follow("12:50", "14:00")
}

func TestOnResumeDecidesWhatASuspensionCosts(t *testing.T) {
	for name, c := range map[string]struct {
		spec spec
		want did
	}{
		"CatchUp":            {spec{OnResume: "CatchUp"}, did{starts: "11:00", misses: "Suspended 09:00 to 10:00 (2)"}},
		"CatchUp and RunAll": {spec{MissedRuns: "RunAll", MaxCatchUp: 2}, did{starts: "10:00 11:00", misses: "Suspended 09:00"}},
		"Skip":               {spec{OnResume: "Skip"}, did{misses: "Suspended 09:00 to 11:00 (3)"}},
		"Skip and RunAll":    {spec{OnResume: "Skip", MissedRuns: "RunAll"}, did{misses: "Suspended 09:00 to 11:00 (3)"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := governed(t, everyHour, "08:30", c.spec, suspend)
			s.restartAt("11:20")
			s.edit("11:30", resume)
			s.run("11:30", c.want)
			s.follow("11:30", "12:00")
		})
	}
}

func TestOnResumeSkipCoversOtherHoldsButNotABlockedSlot(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{OnResume: "Skip", Calendar: exceptCron("noon")}, forbid)
	s.govern("09:10", spec{OnResume: "Skip"})
	s.run("09:10", did{misses: "InvalidPolicy 09:00", warnings: "MissSchedule"})

	manual := s.add(manualJob("09:50"))
	s.run("10:00", did{})
	succeed(manual, "10:10")
	s.run("10:10", did{starts: "10:00"})
}

func TestRunAllBlamesItsLimitOnlyForTheSlotsPastIt(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: v1alpha1.MissedRunsRunAll, MaxCatchUp: 2})
	// An earlier leader started this Job, and stored nothing.
	s.add(scheduledJob("11:00"))
	s.expect("11:10", want{misses: "CatchUpLimit 09:00, Superseded 10:00", warnings: "MissSchedule"})
}
