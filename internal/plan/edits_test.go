package plan_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

func uncertain(slots string) want {
	return want{misses: "ScheduleUncertain " + slots, warnings: "MissSchedule"}
}

func TestAnEditNeverFiresThePast(t *testing.T) {
	for name, c := range map[string]struct {
		edit            option
		wake, uncertain string
	}{
		"the schedule": {scheduled("0 12 * * *"), "2027-01-13 12:00", "12:00"},
		"the zone":     {inZone("America/Sao_Paulo"), "2027-01-13 12:00", "12:00"},
		"an interval":  {scheduled("@every 1h"), "13:10", "10:00 to 12:10 (3)"},
	} {
		for when, prepare := range map[string]func(*scene){
			"while running":   func(s *scene) { s.expect("12:10", want{}) },
			"while down":      func(s *scene) { s.restart() },
			"never stored":    func(s *scene) { s.plan("12:10"); s.restart() },
			"the ledger lost": func(s *scene) { wiped(s.cronJob) },
		} {
			t.Run(name+" "+when, func(t *testing.T) {
				s := newScene(t, "0 9 * * *", "08:00")
				s.expect("09:00", want{start: "09:00"})
				s.edit("12:10", c.edit)
				prepare(s)
				var news want
				if s.restarted {
					news = uncertain(c.uncertain)
				}
				equal(t, "the timer", short(s.expect("12:20", news).WakeAt), c.wake)

				s.edit("12:30") // a label, which moves the manager's time
				s.restart()
				equal(t, "the timer after a restart", short(s.expect("12:40", want{}).WakeAt), c.wake)
				s.expect(c.wake, want{start: c.wake})
			})
		}
	}
}

func TestAnEditIsDatedByTheManagerOfTheChangedField(t *testing.T) {
	status := owns("12:20", "schedule")
	status.Subresource = "status"
	for name, c := range map[string]struct {
		managers option
		want     want
	}{
		"before the new slot":       {managed(owns("11:00", "schedule")), want{start: "12:00"}},
		"at the new slot":           {managed(owns("12:00", "schedule")), uncertain("12:00")},
		"another field's is later":  {managed(owns("11:00", "schedule"), owns("12:20", "suspend", "timeZone")), want{start: "12:00"}},
		"a status write is later":   {managed(owns("11:00", "schedule"), status), want{start: "12:00"}},
		"the later of two managers": {managed(owns("12:10", "schedule"), owns("11:00", "schedule")), uncertain("12:00")},
		"no manager, so now":        {managed(), uncertain("12:00")},
		"in the future, so now":     {managed(owns("2028-01-01 00:00", "schedule")), uncertain("12:00")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "0 9 * * *", "08:00")
			s.sync("09:00")
			s.restart()
			s.edit("11:00", scheduled("0 12 * * *"), c.managers)
			equal(t, "the timer", short(s.expect("12:30", c.want).WakeAt), "2027-01-13 12:00")
		})
	}
}

func TestAnOwedSlotSurvivesAnEditOnlyIfTheNewScheduleNamesIt(t *testing.T) {
	for schedule, c := range map[string]struct{ atEdit, onceFree want }{
		"0 9,21 * * *":    {want{}, want{start: "09:00"}},
		"0,10 9 * * *":    {want{}, want{start: "09:00"}},
		"10 9 * * *":      {want{misses: "ScheduleChanged 09:00", warnings: "MissSchedule"}, want{}},
		"0 09 * * 0-6":    {want{}, want{start: "09:00"}},
		"0,25 9 * * *":    {want{}, want{"09:25", "Blocked 09:00", "MissSchedule"}},
		"@every 24h0m10s": {want{misses: "ScheduleChanged 09:00", warnings: "MissSchedule"}, want{}},
	} {
		t.Run(schedule, func(t *testing.T) {
			s := newScene(t, "0 9 * * *", "08:00", forbid)
			blocker := s.add(manualJob("08:30"))
			s.expect("09:00", want{})
			s.edit("09:20", scheduled(schedule))
			s.expect("09:20", c.atEdit)
			s.restart()
			succeed(blocker, "09:30")
			s.expect("09:30", c.onceFree)
		})
	}
}

func TestChangesThatKeepTheMeaningAreNotEdits(t *testing.T) {
	for name, c := range map[string]struct {
		schedule string
		change   option
	}{
		"another field":       {"0 * * * *", forbid},
		"a descriptor":        {"0 * * * *", scheduled("@hourly")},
		"a range":             {"0 * * * *", scheduled("0 0-23 ? * *")},
		"the zone spelt out":  {"0 * * * *", inZone("Etc/UTC")},
		"the interval's unit": {"@every 1h", scheduled("@every 60m")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, c.schedule, "08:00")
			s.sync("08:00")
			s.edit("09:20", c.change)
			p := s.expect("09:30", want{start: "09:00"})
			equal(t, "the time of the last edit", short(p.Record.Ledger.Since), "")
			equal(t, "the timer", short(p.WakeAt), "10:00")
		})
	}
}

func TestWithNoLedgerAnEditIsAssumedOnlyOnEvidence(t *testing.T) {
	for name, c := range map[string]struct {
		generation int64
		last       string
		want       want
	}{
		"never changed, never ran":       {1, "", want{start: "12:00"}},
		"never changed, odd last run":    {1, "09:00", want{start: "12:00"}},
		"changed, last run fits":         {2, "2027-01-11 12:00", want{start: "12:00"}},
		"changed, last run does not fit": {2, "09:00", uncertain("12:00")},
		"changed, never ran":             {2, "", uncertain("12:00")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "0 12 * * *", "2027-01-11 13:00", managed(owns("12:10", "schedule")))
			if s.cronJob.Generation = c.generation; c.last != "" {
				lastRan(c.last)(s.cronJob)
			}
			s.expect("12:30", c.want)
		})
	}
}

func TestANewDefaultZoneNeverFiresThePast(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:00", managed(owns("08:00", "schedule")))
	s.sync("09:00")
	s.restart()
	var err error
	if s.zone, err = time.LoadLocation("America/Sao_Paulo"); err != nil {
		t.Fatal(err)
	}
	equal(t, "the timer", short(s.expect("12:10", want{}).WakeAt), "2027-01-13 12:00")
}

func TestASlotThatAnUnseenEditMayHaveOwedIsARecordedMiss(t *testing.T) {
	for schedule, news := range map[string]want{
		"30 9 * * *":      {misses: "ScheduleChanged 10:00, ScheduleUncertain 09:30", warnings: "MissSchedule"},
		"*/20 9 * * *":    {misses: "ScheduleChanged 10:00, ScheduleUncertain 09:20 to 09:40 (2)", warnings: "MissSchedule"},
		"0,30 9-10 * * *": {start: "10:00", misses: "ScheduleUncertain 09:30", warnings: "MissSchedule"},
		"0 10 * * *":      {start: "10:00"},
		"30 11 * * *":     {misses: "ScheduleChanged 10:00", warnings: "MissSchedule"},
	} {
		t.Run(schedule, func(t *testing.T) {
			s := newScene(t, "0 9,10 * * *", "08:00")
			s.sync("09:00")
			s.restart()
			s.edit("09:10", scheduled(schedule))
			s.edit("10:10") // a label, which moves the manager's time
			s.expect("10:20", news)
			s.restart()
			s.expect("10:21", want{})
		})
	}
}

func TestASlotThatAnUnseenChangeOfPolicyMayHaveOwedIsARecordedMiss(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{Calendar: exceptCron("* 9 * * *")})
	s.restartAt("09:30")
	s.policies = nil
	s.expect("09:30", uncertain("09:00"))
}

func TestAnEditThatIsSeenLateAndWithANewCalendarLosesNoSlot(t *testing.T) {
	s := governed(t, "0 9 * * *", "08:00", spec{Calendar: exceptCron("* 3 * * *")})
	s.sync("09:00")
	s.edit("09:29", scheduled("30 9 * * *"))
	s.editSeen, s.policies = at("09:31"), nil
	s.expect("09:31", want{start: "09:30"})
}

func TestASlotOfAnUnseenEditThatALaterCalendarDropsIsARecordedMiss(t *testing.T) {
	s := governed(t, "0 9 * * *", "08:00", spec{Calendar: exceptCron("30 * * * *")})
	policies := s.policies
	s.policies = nil
	s.sync("09:00")
	s.restart()
	s.edit("09:10", scheduled("30,50 9 * * *"))
	s.policies = policies
	s.expect("09:40", want{misses: "ScheduleChanged 09:30", warnings: "MissSchedule"})
}

func TestALateEditThatTheOldCalendarDoesNotFitLosesNoSlot(t *testing.T) {
	s := governed(t, "0 9 * * *", "08:00", spec{Calendar: v1alpha1.Calendar{AlsoAt: []string{"0 20 * * *"}}})
	s.sync("09:00")
	s.edit("09:29", scheduled("@every 2m"))
	s.editSeen, s.policies = at("09:31"), nil
	s.expect("09:31", uncertain("09:31"))
}

func TestASlotThatTheOldScheduleOvertookIsARecordedMiss(t *testing.T) {
	s := newScene(t, "0,31 9 * * *", "08:00")
	s.sync("09:00")
	// The watch has yet to show the edit, so the Job starts and its write meets a conflict.
	s.plan("09:31")
	s.add(scheduledJob("09:31"))
	s.plan("09:31")
	s.edit("09:29", scheduled("30 9 * * *"))
	s.expect("09:31", want{misses: "Superseded 09:30", warnings: "MissSchedule"})
}

func TestAJobOfAnEarlierLeaderHidesNoSlotOfAnUnseenEdit(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:00")
	s.sync("09:00")
	s.restart()
	s.edit("09:05", scheduled("10,20,30 9 * * *"))
	s.add(scheduledJob("09:20"))
	s.edit("09:40") // a label, which moves the manager's time
	s.expect("09:45", want{misses: "ScheduleUncertain 09:10, ScheduleUncertain 09:30", warnings: "MissSchedule"})
}

func TestASlotThatIsCarriedOverFromAnIntervalIsNotAlsoUncertain(t *testing.T) {
	s := newScene(t, "@every 1h", "08:00")
	s.sync("09:00")
	s.restart()
	s.edit("10:10", scheduled("0,30 * * * *"))
	s.expect("10:20", want{start: "10:00", misses: "ScheduleUncertain 09:30", warnings: "MissSchedule"})
}

func TestASlotOfAnIntervalThatNeitherCalendarAllowsIsARecordedMiss(t *testing.T) {
	s := governed(t, "0 9 * * *", "08:00", spec{Calendar: v1alpha1.Calendar{AlsoAt: []string{"0 20 * * *"}}})
	s.sync("09:00")
	s.edit("09:29", scheduled("@every 2m"))
	s.policies = governed(t, "@every 2m", "08:00", spec{Calendar: exceptCron("* 9 * * *")}).policies
	s.expect("09:32", want{misses: "ScheduleChanged 09:31", warnings: "MissSchedule"})
}

func TestACalendarThatIsSeenAheadOfAnEditHidesNoSlot(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:00")
	s.sync("09:00")
	s.policies = governed(t, "0 9 * * *", "08:00", spec{Calendar: exceptCron("* 3 * * *")}).policies
	s.plan("09:31")
	s.edit("09:29", scheduled("30 9 * * *"))
	s.editSeen = at("09:31")
	s.expect("09:31", uncertain("09:30"))
}

func TestACarriedSlotIsDroppedByAnEditUnderTheBuiltInController(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:00")
	s.sync("08:00")
	s.edit("08:10", forbid)
	blocker := s.add(manualJob("08:50"))
	s.sync("09:00")
	s.edit("09:01", scheduled("0 9,10 * * *"))
	if carried := s.sync("09:01").Record.Ledger.Carried; len(carried) != 1 {
		t.Fatalf("the carried slots are %v", carried)
	}

	s.restart()
	s.remove(blocker)
	s.edit("09:05", scheduled("30 8 * * *"))
	s.cronJob.Status.LastScheduleTime = new(metav1.NewTime(at("08:30")))
	if p := s.plan("09:10"); p.Start != nil || len(p.Misses) != 1 || p.Misses[0].Reason != v1alpha1.ReasonScheduleChanged {
		t.Errorf("the start is %+v, and the misses are %+v", p.Start, p.Misses)
	}
}
