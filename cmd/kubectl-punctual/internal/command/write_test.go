package command

import (
	"errors"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	clienttesting "k8s.io/client-go/testing"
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

func TestBackfillWaitsForRoomAndRepeatsNothingOncePruned(t *testing.T) {
	s := newScene(t, hourly("report", forbid))
	waits := 0
	s.clock.duringWait = func() {
		waits++
		s.wantJobs(1)
		s.deleteJobs()
	}
	s.run(0, threeSlots+" --dry-run").says("09:00 UTC would start", "11:00 UTC would start", "cap is 100")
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
	s.run(0, threeSlots).says("10:00 UTC passed over", "11:00 UTC started", "--again")
	s.run(0, threeSlots).says("10:00 UTC passed over", "0 started")
}

func TestBackfillGivesWayToARegularSlotButNotForEver(t *testing.T) {
	s := newScene(t, hourly("report", behind))
	s.clock.duringWait = func() { s.wantJobs(0) }
	s.run(0, threeSlots).says("giving way", "3 started")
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
	s.run(0, "resume -A").says("before left alone", "kept left alone", "owed resumed, and starts a Job at once", "2 resumed, 1 starting at once")
	s.run(0, "resume -A --force").says("before resumed", "kept resumed", "owed was not suspended")
}
