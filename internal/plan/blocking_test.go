package plan_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

func TestAPolicyDecidesWhichJobsHoldASlot(t *testing.T) {
	allow := func(*batchv1.CronJob) {}
	one, two := []*batchv1.Job{scheduledJob("08:00")}, []*batchv1.Job{scheduledJob("07:00"), scheduledJob("08:00")}
	manual, mixed := []*batchv1.Job{manualJob("08:40")}, []*batchv1.Job{scheduledJob("08:00"), manualJob("08:40")}
	starts := did{starts: "09:00"}
	for name, c := range map[string]struct {
		spec        spec
		concurrency option
		jobs        []*batchv1.Job
		want        did
		heldBy      string
	}{
		"under maxActive":            {spec{MaxActive: 2}, allow, one, starts, ""},
		"at maxActive":               {spec{MaxActive: 2}, allow, two, did{}, "07:00"},
		"maxActive counts manual":    {spec{MaxActive: 2}, allow, mixed, did{}, "08:00"},
		"maxActive ignores manual":   {spec{MaxActive: 2, ManualJobs: "Ignore"}, allow, mixed, starts, ""},
		"maxActive with Forbid":      {spec{MaxActive: 2}, forbid, one, did{}, "08:00"},
		"maxActive with Replace":     {spec{MaxActive: 1}, replace, manual, starts, ""},
		"Forbid counts manual":       {spec{ManualJobs: "Count"}, forbid, manual, did{}, "manual"},
		"Forbid ignores manual":      {spec{ManualJobs: "Ignore"}, forbid, manual, starts, ""},
		"Forbid ignores only manual": {spec{ManualJobs: "Ignore"}, forbid, mixed, did{}, "08:00"},
		"Skip with Forbid":           {spec{WhenBlocked: "Skip"}, forbid, one, did{misses: "Blocked 09:00"}, ""},
		"Skip with maxActive":        {spec{WhenBlocked: "Skip", MaxActive: 2}, allow, two, did{misses: "Blocked 09:00"}, ""},
		"Skip with no cap":           {spec{WhenBlocked: "Skip"}, allow, two, starts, ""},
		"AfterTermination, Allow":    {spec{Replace: "AfterTermination"}, allow, one, starts, ""},
		"AfterTermination, manual":   {spec{Replace: "AfterTermination"}, replace, manual, starts, ""},
		"Immediately":                {spec{Replace: "Immediately"}, replace, one, did{deletes: "08:00", starts: "09:00"}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := governed(t, everyHour, "08:30", c.spec, c.concurrency, lastRan("08:00"))
			for _, job := range c.jobs {
				s.add(job.DeepCopy())
			}
			equal(t, "the Job in the way", s.run("09:00", c.want).Record.Ledger.Hold.Job, c.heldBy)
		})
	}
}

func TestASlotSkippedWhenBlockedNamesTheJobAndStaysSkipped(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{WhenBlocked: "Skip"}, forbid)
	blocker := s.add(manualJob("08:40"))
	mentions(t, s.run("09:00", did{misses: "Blocked 09:00"}), "Job manual", "20m")
	succeed(blocker, "09:01")
	s.restartAt("09:01")
	s.follow("09:01", "10:00")
}

func TestMaxActivePacesABacklog(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{MissedRuns: "RunAll", MaxActive: 2})
	s.run("12:10", did{starts: "09:00 10:00"})
	succeed(s.newest(), "12:20")
	s.run("12:20", did{starts: "11:00"})
}

func TestAfterTerminationHoldsTheSlotUntilTheOldJobIsGone(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{Replace: "AfterTermination", WhenBlocked: "Skip"}, replace)
	s.run("09:00", did{starts: "09:00"})
	p := s.run("10:00", did{deletes: "09:00"})
	equal(t, "the hold", p.Record.Ledger.Hold, v1alpha1.Hold{Reason: "Blocked", Slot: at("10:00"), Job: "09:00"})
	s.restartAt("10:01")
	s.run("10:01", did{})
	s.remove(s.newest())
	s.run("10:02", did{starts: "10:00"})
}

func TestASlowTerminationCanCostTheSlot(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{Replace: "AfterTermination"}, replace, deadline(30))
	s.run("09:00", did{starts: "09:00"})
	equal(t, "the timer", short(s.run("10:00", did{deletes: "09:00"}).WakeAt), "10:00:31")
	s.run("10:00:31", did{misses: "Blocked 10:00", warnings: "MissSchedule"})
	s.remove(s.newest())
	s.follow("10:02", "11:00")
}

// stopped has failed at 09:00 and 10:00, and keeps no Job to show for it.
func stopped(t *testing.T, onResume v1alpha1.OnResume) *scene {
	t.Helper()
	s := governed(t, everyHour, "08:30", spec{StopAfterFailures: 2, OnResume: onResume}, keeps(0, 0))
	s.failOnce("09", did{})
	s.failOnce("10", did{warnings: "TooManyFailures"})
	return s
}

func (s *scene) failOnce(hour string, want did) {
	s.t.Helper()
	s.run(hour+":00", did{starts: hour + ":00"})
	job := fail(s.newest(), hour+":05")
	equal(s.t, "the pruned Jobs", names(s.run(hour+":05", want).Prune), job.Name)
	s.remove(job)
	s.restartAt(hour + ":06")
}

func TestAStopOutlivesTheFailedJobsAndTheController(t *testing.T) {
	s := stopped(t, "CatchUp")
	s.edit("10:30", deadline(7200))
	s.add(fail(manualJob("10:40"), "10:45"))
	p := s.run("11:00", did{})
	equal(t, "the hold", p.Record.Ledger.Hold, v1alpha1.Hold{Reason: "TooManyFailures", From: at("10:05")})
	equal(t, "the timer", short(p.WakeAt), "")
}

func TestAStopEndsWithANewTemplateOrAManualSuccess(t *testing.T) {
	for name, mend := range map[string]func(*scene){
		"template": func(s *scene) { s.editTemplate() },
		"success":  func(s *scene) { s.add(succeed(manualJob("12:10"), "12:20")) },
		"policy": func(s *scene) {
			raised := s.policies[0].Spec
			raised.StopAfterFailures++
			s.govern("08:30", raised)
		},
	} {
		for onResume, want := range map[v1alpha1.OnResume]did{
			"CatchUp": {starts: "12:00", misses: "TooManyFailures 11:00"},
			"Skip":    {misses: "TooManyFailures 11:00 to 12:00 (2)"},
		} {
			t.Run(name+" "+string(onResume), func(t *testing.T) {
				s := stopped(t, onResume)
				mend(s)
				s.run("12:20", want)
			})
		}
	}
}

func (s *scene) editTemplate() {
	s.template++
	s.cronJob.Generation++
}

func TestADefaultThatKubernetesAddsToTheTemplateEndsNoStop(t *testing.T) {
	s := stopped(t, "CatchUp")
	s.template++
	s.run("12:20", did{})
	s.cronJob.Generation++
	equal(t, "the hold after an edit of another field", s.run("12:30", did{}).Record.Ledger.Hold.Reason, "TooManyFailures")
}

func TestANewTemplateGetsTheWholeAllowanceOfFailures(t *testing.T) {
	s := stopped(t, "CatchUp")
	s.editTemplate()
	s.run("10:30", did{})
	s.failOnce("11", did{})
	s.failOnce("12", did{warnings: "TooManyFailures"})
	equal(t, "the failures in a row", s.run("13:00", did{}).Record.Ledger.FailuresInARow, 4)
}

func TestASuccessBetweenFailuresPreventsAStop(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{StopAfterFailures: 2}, keeps(1, 0))
	s.failOnce("09", did{})
	s.editTemplate()
	s.run("09:30", did{})
	s.failOnce("10", did{})
	s.add(succeed(manualJob("10:10"), "10:20"))
	s.failOnce("11", did{})
	// The failure that the template excused does not excuse one of this streak.
	s.failOnce("12", did{warnings: "TooManyFailures"})
}
