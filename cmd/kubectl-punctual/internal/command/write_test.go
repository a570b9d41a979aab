package command

import (
	"errors"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

const threeSlots = "backfill report --from today_9:00 --to today_11:00"

func (s *scene) wantJobs(want int) {
	if s.Helper(); len(s.jobs()) != want {
		s.Fatalf("there are %d Jobs, want %d", len(s.jobs()), want)
	}
}

// failCreate answers the nth create of a Job with an error.
func (s *scene) failCreate(n int, err error) {
	s.client.PrependReactor("create", "jobs", func(clienttesting.Action) (bool, runtime.Object, error) {
		n--
		return n == 0, nil, err
	})
}

func TestTriggerObeysMaxActive(t *testing.T) {
	s := newScene(t, hourly("report"))
	s.addPolicy(`{"selector":{},"maxActive":2,"manualJobs":"Ignore"}`)
	s.run(0, "trigger report")
	s.run(0, "trigger cronjob/report")
	s.run(1, "trigger report").says("maxActive", "--force")
	s.wantJobs(2)
}

func TestTriggerReplacesAJobDespiteAQuotaAndNoOtherRefusal(t *testing.T) {
	refusing := func(message string, always bool) *scene {
		cronJob := hourly("report", func(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent })
		s := newScene(t, cronJob, unfinished(cronJob))
		// A quota notices a deletion only after a while.
		refuse := true
		s.clock.duringWait = func() { refuse = always }
		s.client.PrependReactor("create", "jobs", func(clienttesting.Action) (bool, runtime.Object, error) {
			return refuse, nil, apierrors.NewForbidden(batchv1.Resource("jobs"), "", errors.New(message))
		})
		return s
	}
	s := refusing("denied by a webhook", true)
	s.run(1, "trigger report").says("denied").lacks("replaced")
	s.wantJobs(1)

	const quota = "exceeded quota: jobs, requested: count/jobs.batch=1"
	s = refusing(quota, false)
	s.run(0, "trigger report --dry-run").says("report-1 replaced (dry run)")
	s.run(1, "trigger report --dry-run --force").says("exceeded quota")
	s.run(0, "trigger report").says("report-1 replaced", "created")
	refusing(quota, true).run(1, "trigger report").says("exceeded quota")
}

func TestBackfillPassesOverSlotsThatTheControllerOwes(t *testing.T) {
	const line = "backfill report --from today_9:00 --to now"
	for _, held := range []func(*batchv1.CronJob){func(*batchv1.CronJob) {}, suspended, ledger(`"failuresInARow":1`)} {
		s := newScene(t, hourly("report", behind, held))
		s.addPolicy(`{"selector":{},"stopAfterFailures":1}`)
		s.clock.duringWait = func() {}
		s.run(0, line).says("11:00 UTC started", "12:00 UTC skipped: the controller still owes it", "3 started")
		s.run(0, line).says("12:00 UTC skipped", "0 started, 3 backfilled before")
	}
	s := newScene(t, hourly("report", behind))
	s.addPolicy(`{"selector":{},"missedRuns":"RunAll","maxCatchUp":2}`)
	s.run(0, line+" --dry-run").says("10:00 UTC would start", "11:00 UTC skipped", "owes 2 slots")
}

func TestASuspensionDoesNotHideAnUnusablePolicyFromBackfill(t *testing.T) {
	s := newScene(t, hourly("report", suspended, func(c *batchv1.CronJob) { c.Labels = map[string]string{v1alpha1.PolicyLabel: v1alpha1.PolicyRequired} }))
	s.run(1, threeSlots).says("requires a policy")
	s.addPolicy(`{"selector":{},"except":[{"cron":"61 * * * *"}]}`)
	s.run(1, threeSlots).says("the policy rules is invalid")
	s.wantJobs(0)
}

func TestBackfillWarnsOfHarmToTheRegularSchedule(t *testing.T) {
	s := newScene(t, hourly("report", forbid))
	s.run(0, threeSlots+" --dry-run").says("Warning: a regular slot waits").lacks("stopAfterFailures")
	s.addPolicy(`{"selector":{},"manualJobs":"Ignore","stopAfterFailures":2}`)
	s.run(0, threeSlots+" --dry-run").says("Warning:", "stopAfterFailures: 2").lacks("a regular slot waits")
	newScene(t, hourly("report")).run(0, threeSlots).lacks("Warning")
}

func TestBackfillWaitsForRoomAndRepeatsNothingOncePruned(t *testing.T) {
	s := newScene(t, hourly("report", forbid))
	waits := 0
	s.clock.duringWait = func() {
		waits++
		s.wantJobs(1)
		s.deleteJobs()
	}
	s.run(0, threeSlots+" --dry-run").says("09:00 UTC would start", "11:00 UTC would start", "limit is 100")
	s.wantJobs(0)
	s.run(0, threeSlots).says("09:00 UTC started", "1/3 waiting for", "10:00 UTC started", "11:00 UTC started")
	if waits != 2 {
		t.Errorf("it waited %d times", waits)
	}
	s.deleteJobs()
	s.run(0, threeSlots).says("0 started, 3 backfilled before")
	s.run(0, "backfill report --from today_10:00 --to today_10:00 --again").says("1 started")
	s.run(0, threeSlots).says("0 started")
}

func TestBackfillGoesOnAfterARefusal(t *testing.T) {
	s := newScene(t, hourly("report"))
	s.failCreate(2, apierrors.NewForbidden(batchv1.Resource("jobs"), "", errors.New("quota")))
	s.run(1, threeSlots).says("stopped after 1 of 3 slots")
	s.deleteJobs()
	s.run(0, threeSlots).says("2 started, 1 backfilled before")
}

func TestBackfillDoesNotRerunASlotThatMayHaveRun(t *testing.T) {
	s := newScene(t, hourly("report"))
	s.failCreate(2, errors.New("connection lost"))
	s.run(1, threeSlots)
	s.run(0, threeSlots).says("10:00 UTC skipped", "11:00 UTC started", "--again")
	s.run(0, threeSlots).says("10:00 UTC skipped", "0 started")
}

func TestBackfillGivesWayToARegularSlotButNotForEver(t *testing.T) {
	s := newScene(t, hourly("report", behind))
	s.clock.duringWait = func() { s.wantJobs(0) }
	s.run(0, threeSlots).says("regular slot go first", "3 started")
}

func TestBackfillTakesOnlyPastSlotsWithinItsCap(t *testing.T) {
	s := newScene(t, hourly("report"), hourly("every", func(c *batchv1.CronJob) { c.Spec.Schedule = "@every 7h" }))
	s.run(1, "backfill report --from 2020-01-01 --to now").says("more than 100 slots")
	s.run(1, "backfill report --from today --to yesterday").says("--to is before --from")
	s.run(1, "backfill report --from tomorrow --to tomorrow").says("no past slot")
	s.run(0, "backfill report --from today --to today --dry-run").says("00:00", "12:00", "13 to start")
	s.run(0, "backfill every --from today --to today --dry-run").says("05:00", "12:00", "2 to start")
	s.wantJobs(0)
}

func TestABulkResumeUndoesOnlyABulkSuspend(t *testing.T) {
	s := newScene(t, hourly("before", suspended), hourly("kept"), hourly("owed", behind), hourly("plain"))
	s.run(1, "suspend").says("give either")
	s.run(0, "suspend --all --dry-run").says("3 suspended")
	s.run(0, "suspend --all").says("3 suspended, 1 already")
	s.run(0, "suspend --all").says("0 suspended")
	s.run(0, "suspend kept")
	s.run(0, "resume --all").says("before left alone", "kept left alone", "owed resumed, and starts a Job at once", "2 resumed, 1 starting at once")
	s.run(0, "resume -A --force").says("before resumed", "kept resumed", "owed was not suspended")
}

func TestOverlappingBulkSuspendsAreUndoneSeparately(t *testing.T) {
	s := newScene(t, hourly("both", func(c *batchv1.CronJob) { c.Labels = map[string]string{"a": "1", "b": "2"} }), hourly("plain"))
	for _, order := range [][2]string{{"-A", "-l a=1,b=2"}, {"-l a=1,b=2", "-A"}} {
		s.run(0, "suspend -l b=2,a=1")
		s.run(0, "suspend -A")
		s.run(0, "resume --all").says("0 resumed")
		s.run(0, "resume "+order[0]).says("both left alone: another bulk suspend", "It waits for resume")
		s.wantState("both", true, "")
		s.run(0, "resume "+order[1]).says("both resumed")
		s.wantState("plain", false, "")
	}
}
