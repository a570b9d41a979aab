package plan_test

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/policy"
)

func TestTheSlotsOfAnOutageAreNotBlamedOnAHoldThatBeganLater(t *testing.T) {
	for reason, c := range map[string]struct{ begin, end func(*scene) }{
		"Frozen": {
			func(s *scene) { s.freeze("upgrade", "08:00", "", 0).Created = at("11:20") },
			func(s *scene) { s.freezes = nil },
		},
		"Suspended": {
			func(s *scene) { s.edit("11:20", suspend) },
			func(s *scene) { s.edit("13:10", resume) },
		},
	} {
		t.Run(reason, func(t *testing.T) {
			s := governed(t, everyHour, "08:30", spec{})
			s.restartAt("11:25")
			c.begin(s)
			s.run("11:25", did{misses: "Superseded 09:00 to 10:00 (2)", warnings: "MissSchedule"})
			s.restartAt("12:30")
			s.run("12:30", did{})
			c.end(s)
			s.run("13:10", did{starts: "13:00", misses: "Superseded 11:00, " + reason + " 12:00", warnings: "MissSchedule"})
		})
	}
}

func TestASuspensionThatEndedInAnOutageHeldOnlyItsOwnSlots(t *testing.T) {
	for _, onResume := range []v1alpha1.OnResume{"CatchUp", "Skip"} {
		s := governed(t, everyHour, "08:30", spec{OnResume: onResume})
		s.edit("08:40", suspend)
		s.run("08:40", did{})
		s.restartAt("12:10")
		s.edit("09:30", resume)
		s.run("12:10", did{starts: "12:00", misses: "Suspended 09:00, Superseded 10:00 to 11:00 (2)", warnings: "MissSchedule"})
	}
}

func TestAnOldFreezeThatIsPutToNewUseBeginsAtTheEdit(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{})
	s.run("09:00", did{starts: "09:00"})
	s.restartAt("11:25")
	s.freezes = []*policy.Freeze{policy.NewFreeze(&v1alpha1.CronJobFreeze{ObjectMeta: metav1.ObjectMeta{
		Name: "maintenance", CreationTimestamp: *stamp("01:00"), ManagedFields: []metav1.ManagedFieldsEntry{owns("11:20", "until")},
	}})}
	s.run("11:25", did{misses: "Superseded 10:00", warnings: "MissSchedule"})
}

func TestEachOfSeveralHoldsInARowKeepsItsSlots(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{}, forbid)
	s.run("09:00", did{starts: "09:00"})
	s.run("10:00", did{})
	s.govern("10:10", spec{Calendar: exceptCron("noon")})
	s.run("10:10", did{warnings: "InvalidPolicy"})
	s.edit("11:10", suspend)
	s.run("11:10", did{})
	succeed(s.newest(), "11:20")
	s.govern("12:30", spec{})
	s.edit("13:10", resume)
	s.restartAt("13:10")
	last := s.run("13:10", did{starts: "13:00", misses: "Blocked 10:00, InvalidPolicy 11:00, Suspended 12:00", warnings: "MissSchedule"})
	equal(t, "the holds that the ledger still has", len(last.Record.Ledger.Held), 0)
}

func TestASuspensionFromBeforePunctualIsNoOutage(t *testing.T) {
	s := newScene(t, everyHour, "00:30", suspend, lastRan("01:00"))
	s.edit("08:30", func(*batchv1.CronJob) {})
	s.restartAt("09:30")
	s.run("09:30", did{})
	s.edit("10:10", resume)
	s.run("10:10", did{starts: "10:00", misses: "Suspended 02:00 to 09:00 (8)"})
}

func TestARestartDoesNotMakeSkipDropASlotThatWasHeld(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "Skip"}, forbid)
	s.run("09:00", did{starts: "09:00"})
	s.run("10:00", did{})
	s.restartAt("10:20")
	s.run("10:20", did{})
	succeed(s.newest(), "10:30")
	s.run("10:30", did{starts: "10:00"})
}

func TestADeletedFreezeStillSpreadsTheStartsThroughARestart(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{})
	s.freeze("upgrade", "08:45", "", 10*time.Minute)
	s.run("08:45", did{})
	s.freezes = nil
	turn := s.run("09:20", did{}).WakeAt
	if !turn.After(at("09:20")) || !turn.Before(at("09:30")) {
		t.Fatalf("its turn is at %s", short(turn))
	}
	s.restartAt("09:20:01")
	equal(t, "its turn after a restart", s.run("09:20:01", did{}).WakeAt, turn)
	equal(t, "the freeze in the ledger", s.run(plan.Stamp(turn), did{starts: "09:00"}).Record.Ledger.Freeze, v1alpha1.Freeze{})
}

func TestTheLedgerTellsOfAFreezeThatHoldsASuspendedCronJob(t *testing.T) {
	s := newScene(t, everyHour, "08:30", suspend)
	s.freeze("upgrade", "08:45", "12:00", 0)
	equal(t, "the timer", short(s.run("08:30", did{}).WakeAt), "08:45")
	p := s.run("08:45", did{})
	equal(t, "the freeze", p.Record.Ledger.Freeze, v1alpha1.Freeze{Name: "upgrade", Reason: "database upgrade", From: at("08:45"), Until: at("12:00")})
	equal(t, "the hold", p.Record.Ledger.Hold.Reason, "Suspended")
	equal(t, "the freeze after its end", s.run(plan.Stamp(p.WakeAt), did{}).Record.Ledger.Freeze, v1alpha1.Freeze{})
}

func TestSkipDropsASlotWhoseHoldEndedEarlyInAnOutage(t *testing.T) {
	for back, want := range map[string]did{"09:10:30": {starts: "09:00"}, "23:00": {misses: "Frozen 09:00"}} {
		s := governed(t, "0 9 * * *", "08:30", spec{MissedRuns: "Skip"})
		s.freeze("upgrade", "08:50", "09:10", 0)
		s.restartAt(back)
		s.run(back, want)
	}
}

func TestSkipDropsTheSlotsOfAnOutageThoughThePolicyIsInvalidAtItsEnd(t *testing.T) {
	s := governed(t, "0 9 * * *", "08:30", spec{MissedRuns: "Skip"})
	s.govern("19:00", spec{MissedRuns: "Skip", Calendar: exceptCron("noon")})
	s.restartAt("20:00")
	s.run("20:00", did{misses: "Skipped 09:00", warnings: "InvalidPolicy"})
	s.govern("23:00", spec{MissedRuns: "Skip"})
	s.run("23:00", did{})
}

func TestAStopWithNoDateEndsAtNoEarlierSuccess(t *testing.T) {
	s := stopped(t, "Skip")
	record := plan.NewCronJob(s.cronJob).Stored
	record.Ledger.Hold.From, record.Ledger.Generation, record.Status.LastSuccess = time.Time{}, 0, at("08:40")
	s.store(record)
	s.restartAt("12:20")
	s.editTemplate()
	s.run("12:20", did{misses: "TooManyFailures 11:00 to 12:00 (2)"})
}
