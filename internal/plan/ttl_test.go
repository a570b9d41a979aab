package plan_test

import (
	"math"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/policy"
	"github.com/punctual-cron/punctual/internal/runner"
)

func withTTL(job *batchv1.Job, seconds int32) *batchv1.Job {
	job.Spec.TTLSecondsAfterFinished = &seconds
	plan.RaiseTTL(job)
	return job
}

func TestATTLIsRaisedByAWeekIfThereIsRoom(t *testing.T) {
	for own, want := range map[int32]int32{0: 604800, 30: 604830, math.MaxInt32: math.MaxInt32} {
		equal(t, "the TTL", *withTTL(scheduledJob("09:00"), own).Spec.TTLSecondsAfterFinished, want)
	}
}

func TestAJobGetsItsOwnTTLOnceItHasEndedAndIsNoLongerALock(t *testing.T) {
	s := newScene(t, everyHour, "08:30")
	job := s.add(withTTL(scheduledJob("09:00"), 30))
	equal(t, "the Jobs to restore while it runs", names(s.sync("09:00:01").RestoreTTL), "")
	succeed(job, "09:00:02")
	young := s.sync("09:00:02")
	equal(t, "the Jobs to restore while it is young", names(young.RestoreTTL), "")
	equal(t, "the Jobs to restore", names(s.sync(plan.Stamp(young.WakeAt)).RestoreTTL), job.Name)
	equal(t, "its own TTL", new(plan.NewJob(job)).OwnTTL(), 30)

	// Someone wants to keep it for a day.
	job.Spec.TTLSecondsAfterFinished = new(int32(86400))
	equal(t, "the Jobs to restore after an edit", names(s.sync("09:01").RestoreTTL), "")
}

func TestAGivenBackCronJobsJobsGetTheirOwnTTLAtOnce(t *testing.T) {
	s := newScene(t, everyHour, "08:30")
	job := s.add(withTTL(scheduledJob("09:00"), 0))
	in := s.input()
	in.Runner = runner.BuiltIn
	equal(t, "the Jobs to restore", names(plan.Make(in, at("09:01")).RestoreTTL), job.Name)
}

func TestTheClustersTimeLimitFailsAndDeletesASuspendedJobByItsAge(t *testing.T) {
	s := newScene(t, "0 9 * * *", "08:30")
	s.clusterPolicies = []*policy.ClusterPolicy{newClusterPolicy("cap", "07:00", clusterSpec{Limits: v1alpha1.Limits{Timeout: minutes(10)}})}
	s.run("09:00", did{starts: "09:00"})
	s.newest().Spec.Suspend = new(true)
	waiting := s.run("09:05", did{})
	equal(t, "the timer", short(waiting.WakeAt), "09:10")
	equal(t, "the Jobs to delete before the limit", names(waiting.Prune), "")

	for range 2 {
		expired := s.run("09:10", did{})
		equal(t, "the Jobs to delete", names(expired.Prune), s.newest().Name)
		equal(t, "the failures", expired.Record.Ledger.FailuresInARow, 1)
		s.restartAt("09:10")
	}
}

func TestAnExpiredJobBlocksUntilItIsDeletedAndIsNotActiveAgainThen(t *testing.T) {
	s := newScene(t, everyHour, "08:30", forbid)
	s.clusterPolicies = []*policy.ClusterPolicy{newClusterPolicy("cap", "07:00", clusterSpec{Limits: v1alpha1.Limits{Timeout: minutes(10)}})}
	s.run("09:00", did{starts: "09:00"})
	queued := s.newest()
	queued.Spec.Suspend = new(true)
	equal(t, "the hold", s.run("10:00", did{}).Record.Ledger.Hold.Job, queued.Name)

	queued.DeletionTimestamp = stamp("10:01")
	equal(t, "the active Jobs", names(s.run("10:01", did{starts: "10:00"}).Record.Status.Active), s.newest().Name)
}

func TestAManualJobsTTLIsRaisedWhileItRunsUnlessThatWasRefused(t *testing.T) {
	s := newScene(t, everyHour, "08:30")
	job := s.add(manualJob("08:40"))
	job.Spec.TTLSecondsAfterFinished = new(int32(0))
	equal(t, "the Jobs to raise", names(s.sync("08:40").RaiseTTL), job.Name)

	in := s.input()
	in.Jobs[0].TTLRefused = true
	equal(t, "the Jobs to raise after a refusal", names(plan.Make(in, at("08:41")).RaiseTTL), "")
	plan.RaiseTTL(job)
	equal(t, "the Jobs to raise again", names(s.sync("08:42").RaiseTTL), "")
	succeed(job, "08:43")
	equal(t, "the Jobs to restore", names(s.sync("08:43").RestoreTTL), job.Name)
}
