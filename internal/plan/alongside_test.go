package plan_test

import (
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/runner"
)

// In these, the built-in controller runs the CronJob for a while and leaves the ledger as it was.

func TestAnEditThatTheBuiltInControllerFollowedIsNoNews(t *testing.T) {
	s := newScene(t, "*/5 * * * *", "00:00")
	s.sync("00:01")
	s.edit("00:02", scheduled("@every 6h"))
	s.edit("11:00", lastRan("06:00"))
	s.expect("11:00", want{})
	s.expect("12:00", want{start: "12:00"})
}

func TestAnEditAfterTheBuiltInControllersLastRunAccountsForTheOldSlots(t *testing.T) {
	s := newScene(t, "0 * * * *", "00:00")
	s.sync("00:01")
	s.edit("03:00", lastRan("03:00"))
	s.edit("04:10", scheduled("30 * * * *"))
	misses := s.plan("04:10").Misses
	if len(misses) != 1 || misses[0].Reason != v1alpha1.ReasonScheduleChanged || misses[0].Count != 1 || !misses[0].Last.Equal(at("04:00")) {
		t.Errorf("the misses are %+v, want 04:00 as ScheduleChanged", misses)
	}
}

func TestAHoldEndsWhenTheBuiltInControllerStartsASlot(t *testing.T) {
	s := governed(t, "0 * * * *", "00:00", spec{OnResume: v1alpha1.OnResumeSkip}, suspend)
	s.edit("04:00:05", resume, lastRan("03:00"))
	s.expect("04:00:05", want{start: "04:00"})
}

func TestASuccessThatOnlyStatusShowsEndsTheFailuresInARow(t *testing.T) {
	s := governed(t, "0 * * * *", "00:00", spec{StopAfterFailures: 1})
	s.expect("01:00", want{start: "01:00"})
	fail(s.newest(), "01:01")
	s.expect("01:01", want{warnings: plan.EventTooManyFailures})
	s.edit("03:30", lastRan("03:00"), func(c *batchv1.CronJob) { c.Status.LastSuccessfulTime = stamp("03:01") })
	s.expect("04:00", want{start: "04:00"})
}

func TestALedgerMadeAfterTheBuiltInControllersLastRunStillDatesAnEdit(t *testing.T) {
	s := newScene(t, "0 9 * * *", "00:00", lastRan("09:00"))
	s.sync("10:00")
	s.restart()
	s.edit("12:10", scheduled("0 9,12 * * *"))
	s.expect("12:20", uncertain("12:00"))
}

func TestAJobWithoutAControllerIsUnclaimedIfItLooksLikeOursAndOtherwiseManual(t *testing.T) {
	other := metav1.OwnerReference{APIVersion: "example.com/v1", Kind: "Backup", Name: "b", UID: "other"}
	for name, test := range map[string]struct {
		change            func(*batchv1.Job)
		owner             types.UID
		unclaimed, manual bool
	}{
		"as it is made":      {func(*batchv1.Job) {}, "uid", true, false},
		"with another owner": {func(j *batchv1.Job) { j.OwnerReferences = append(j.OwnerReferences, other) }, "uid", true, false},
		"with another name":  {func(j *batchv1.Job) { j.Name = "mine" }, "uid", false, true},
		"without a slot":     {func(j *batchv1.Job) { j.Annotations = nil }, "uid", false, true},
		"with a plain owner": {func(j *batchv1.Job) { j.OwnerReferences[0].Controller = nil }, "uid", false, true},
		"with another controller": {func(j *batchv1.Job) {
			j.OwnerReferences = append(j.OwnerReferences, other)
			j.OwnerReferences[1].Controller = new(true)
		}, "", false, false},
	} {
		job := scheduledJob("09:00")
		job.Name = "report-1"
		job.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "CronJob", Name: "report", UID: "uid", Controller: new(false)}}
		test.change(job)
		equal(t, name+": owner", plan.Owner(job), test.owner)
		equal(t, name+": unclaimed", plan.NewJob(job).Unclaimed, test.unclaimed)
		equal(t, name+": manual", plan.NewJob(job).Manual, test.manual)
	}
}

func TestAlongsideOnlyTheJobsThatTheBuiltInControllerIgnoresArePruned(t *testing.T) {
	s := newScene(t, "0 9 * * *", "00:00", keeps(0, 0))
	succeed(s.add(manualJob("01:00")), "01:01")
	fromDashboard := succeed(s.add(manualJob("02:00")), "02:01")
	fromDashboard.Name, fromDashboard.Annotations = "from-dashboard", nil
	fromDashboard.OwnerReferences = []metav1.OwnerReference{{APIVersion: "batch/v1", Kind: "CronJob", Name: "report", UID: "report-uid"}}
	in := s.input()
	in.Runner = runner.PunctualBesideBuiltIn
	p := makeChecked(t, in, at("03:00"))
	equal(t, "pruned", names(p.Prune), "from-dashboard")
	equal(t, "lastSuccessfulTime", short(p.Record.Status.LastSuccess), "02:01")
}

func TestAJobThatNamesNoSlotIsManual(t *testing.T) {
	s := governed(t, everyHour, "08:30", spec{ManualJobs: v1alpha1.ManualJobsIgnore}, forbid)
	s.add(manualJob("08:40")).Annotations = nil
	s.expect("09:00", want{start: "09:00"})
}
