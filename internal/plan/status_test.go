package plan_test

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
)

func TestAJobBelongsToTheCronJobThatOwnsIt(t *testing.T) {
	for name, c := range map[string]struct {
		apiVersion, kind string
		controls         bool
		want             types.UID
	}{
		"a CronJob":              {"batch/v1", "CronJob", true, "uid"},
		"an older version":       {"batch/v1beta1", "CronJob", true, "uid"},
		"another kind":           {"batch/v1", "Job", true, ""},
		"another group":          {"batch.example.com/v1", "CronJob", true, ""},
		"owner, not controlling": {"batch/v1", "CronJob", false, "uid"},
	} {
		job := scheduledJob("09:00")
		job.OwnerReferences = []metav1.OwnerReference{{APIVersion: c.apiVersion, Kind: c.kind, Name: "report", UID: "uid", Controller: &c.controls}}
		equal(t, "the owner with "+name, plan.Owner(job), c.want)
	}
	equal(t, "the owner of an orphan", plan.Owner(scheduledJob("09:00")), "")
}

func TestAJobLeavesActiveWithAnEventThatSaysWhy(t *testing.T) {
	for name, c := range map[string]struct {
		end            func(*scene, *batchv1.Job)
		event, success string
	}{
		"succeeds":           {func(_ *scene, job *batchv1.Job) { succeed(job, "09:05") }, "SawCompletedJob", "09:05"},
		"fails":              {func(_ *scene, job *batchv1.Job) { fail(job, "09:05") }, "SawCompletedJob", ""},
		"is deleted":         {(*scene).remove, "MissingJob", ""},
		"is deleted unseen":  {func(s *scene, job *batchv1.Job) { s.remove(job); s.restart() }, "MissingJob", ""},
		"succeeds, and goes": {func(s *scene, job *batchv1.Job) { s.remove(succeed(job, "09:05")) }, "SawCompletedJob", "09:05"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, "0 9 * * *", "08:00")
			equal(t, "active", names(s.sync("09:00").Record.Status.Active), "report-29995740")
			c.end(s, s.jobs[0])
			p := s.expect("09:06", want{})
			equal(t, "active", names(p.Record.Status.Active), "")
			equal(t, "the Normal events", reasons(p, false), c.event)
			s.restart()
			p = s.expect("09:07", want{})
			equal(t, "the Normal events after a restart", reasons(p, false), "")
			equal(t, "lastSuccessfulTime", short(p.Record.Status.LastSuccess), c.success)
		})
	}
}

func TestLastSuccessfulTimeIsTheLatestCompletionAndNeverGoesBack(t *testing.T) {
	s := newScene(t, "0 0 * * *", "06:00")
	slow := s.add(succeed(manualJob("07:00"), "09:00"))
	s.add(succeed(manualJob("08:00"), "08:10"))
	equal(t, "lastSuccessfulTime", short(s.sync("09:30").Record.Status.LastSuccess), "09:00")
	s.remove(slow)
	s.restart()
	wiped(s.cronJob)
	equal(t, "lastSuccessfulTime", short(s.sync("09:40").Record.Status.LastSuccess), "09:00")
}

func TestActiveIsCappedAtTheNewestJobs(t *testing.T) {
	s := newScene(t, "0 0 * * *", "06:00")
	for i := range plan.MaxActive + 5 {
		s.add(manualJob(short(at("07:00").Add(time.Duration(i) * time.Second)))).Name = fmt.Sprint(i)
	}
	active := s.sync("09:00").Record.Status.Active
	equal(t, "the length of active", len(active), plan.MaxActive)
	equal(t, "its first entry", active[0].Name, "5")
}

func TestFailuresInARowGoByFinishTimeAndAreCountedOnce(t *testing.T) {
	s := newScene(t, "0 0 * * *", "06:00")
	for _, step := range []struct {
		end               func(*batchv1.Job, string) *batchv1.Job
		created, finished string
		inARow            int64
		lastFailure       string
	}{
		{fail, "07:01", "08:00", 1, "08:00"},
		{fail, "07:02", "08:00", 2, "08:00"},
		{fail, "07:03", "08:10", 3, "08:10"},
		{succeed, "07:00", "08:20", 0, "08:10"},
		{fail, "06:30", "08:30", 1, "08:30"},
	} {
		s.add(step.end(manualJob(step.created), step.finished))
		for range 2 {
			ledger := s.sync(step.finished).Record.Ledger
			equal(t, "the failures in a row at "+step.finished, ledger.FailuresInARow, step.inARow)
			equal(t, "the last failure", ledger.LastFailure, v1alpha1.Failure{Job: "manual", Time: at(step.lastFailure)})
			s.restart()
		}
	}
	wiped(s.cronJob)
	equal(t, "the rebuilt failures in a row", s.sync("09:00").Record.Ledger.FailuresInARow, 1)
}

func TestHistoryIsPrunedToEachLimitByStartTime(t *testing.T) {
	for pruned, limits := range map[string]option{
		"":                              func(*batchv1.CronJob) {},
		"02:00":                         keeps(2, 2),
		"04:00":                         keeps(3, 1),
		"02:00 03:00 01:00 04:00 05:00": keeps(0, 0),
	} {
		s := newScene(t, "0 * * * *", "00:30", limits)
		s.add(succeed(scheduledJob("01:00"), "03:40")).Status.StartTime = stamp("03:30")
		s.add(succeed(scheduledJob("02:00"), "06:00"))
		s.add(succeed(scheduledJob("03:00"), "03:10"))
		s.add(fail(scheduledJob("04:00"), "04:10"))
		s.add(fail(scheduledJob("05:00"), "05:10"))
		s.add(succeed(scheduledJob("06:00"), "06:10")).DeletionTimestamp = stamp("06:20")
		s.add(scheduledJob("07:00"))
		equal(t, "the pruned Jobs", names(s.expect("07:30", want{}).Prune), pruned)
	}
}

func TestAnUnrecordedJobIsRecordedByThePlanThatPrunesIt(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:00", keeps(0, 0))
	job := s.add(succeed(scheduledJob("09:00"), "09:01"))
	in := s.input()
	equal(t, "whether the old record shows the Job", in.CronJob.Stored.Shows(&in.Jobs[0]), false)
	p := s.expect("09:02", want{})
	equal(t, "the pruned Jobs", names(p.Prune), "09:00")
	equal(t, "whether the new record shows the Job", p.Record.Shows(&in.Jobs[0]), true)
	s.remove(job)
	s.restart()
	equal(t, "lastSuccessfulTime", short(s.expect("09:03", want{}).Record.Status.LastSuccess), "09:01")
}

func TestAScheduledJobLocksItsSlotForSixSeconds(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:00", keeps(0, 0))
	s.add(succeed(scheduledJob("09:00"), "09:00"))
	p := s.sync("09:00:05")
	equal(t, "the pruned Jobs", names(p.Prune), "")
	equal(t, "the timer", short(p.WakeAt), "09:00:06")
	equal(t, "the pruned Jobs", names(s.sync("09:00:06").Prune), "09:00")
}

func TestARefusedCronJobIsPrunedAtOnceToFreeItsQuota(t *testing.T) {
	s := newScene(t, "* * * * *", "08:58:30", keeps(0, 0))
	s.add(succeed(scheduledJob("08:59"), "08:59:59")).CreationTimestamp = *stamp("08:59:58")
	s.refusal = plan.Refusal{Slot: at("09:00"), Message: "exceeded quota"}
	equal(t, "the pruned Jobs", names(s.plan("09:00").Prune), "08:59")
}

func TestASuccessThatOnlyStatusShowsCancelsTheFailuresBeforeIt(t *testing.T) {
	s := newScene(t, "@yearly", "08:00")
	for _, when := range []string{"09:00", "09:10", "09:30"} {
		fail(s.add(manualJob(when)), when)
	}
	equal(t, "the failures in a row", s.sync("09:30").Record.Ledger.FailuresInARow, 3)
	// The built-in controller stores a success whose Job Punctual never saw.
	s.cronJob.Status.LastSuccessfulTime = stamp("09:20")
	equal(t, "the failures in a row", s.sync("09:31").Record.Ledger.FailuresInARow, 1)
}

func TestTheLateSuccessOfAJobThatWasNotListedCancelsTheFailuresBeforeIt(t *testing.T) {
	s := newScene(t, "@yearly", "08:00")
	for _, when := range []string{"09:00", "09:10", "09:30"} {
		fail(s.add(manualJob(when)), when)
	}
	s.sync("09:30")
	succeed(s.add(manualJob("09:20")), "09:20")
	equal(t, "the failures in a row", s.sync("09:31").Record.Ledger.FailuresInARow, 1)
}

func TestAFailureThatALaggingWatchShowsAgainIsCountedOnce(t *testing.T) {
	s := newScene(t, "@yearly", "08:00")
	job := s.add(manualJob("09:00"))
	for _, when := range []string{"09:10", "09:11"} {
		job.Status.Conditions = nil
		s.sync(when)
		fail(job, "09:10")
		equal(t, "the failures in a row", s.sync(when).Record.Ledger.FailuresInARow, 1)
	}
}
