package observer_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/history"
	"github.com/punctual-cron/punctual/internal/plan"
	"github.com/punctual-cron/punctual/internal/plan/plantest"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

var everyMinute = plantest.Scheduled("* * * * *")

// succeedEachMinute ends the Jobs of so many slots, from the next on, each after 10 seconds.
func (r *rig) succeedEachMinute(count int) {
	for range count {
		r.succeed(short(r.clock.Now().Truncate(time.Minute).Add(70 * time.Second)))
	}
	r.runUntil(short(r.clock.Now()))
}

func TestFourRunsShareAWriteUnderTheDefaultLimit(t *testing.T) {
	r := newRig(t, spec{}, everyMinute, plantest.Keeps(3, 1))
	r.succeedEachMinute(40)
	equal(t, "the writes", r.historyWrites, 10)
	equal(t, "the successes", r.totals().Succeeded, 40)
	equal(t, "the Jobs", len(r.Jobs()), 3)
}

func TestARunIsRecordedWithinFiveMinutesAndAFailureAtOnce(t *testing.T) {
	r := newRig(t, spec{})
	r.succeed("09:05")
	r.runUntil("09:09:58")
	r.recorded("Succeeded 09:00")
	r.fail("10:05")
	r.runUntil("10:05")
	r.recorded("Succeeded 09:00", "Failed 10:00")
	equal(t, "the cause", r.history().Runs[1].Cause, diskFull)
}

func TestEveryJobThatEndsInAnOutageIsCountedOnce(t *testing.T) {
	for name, c := range map[string]struct {
		jobs  int
		limit int32
		ttl   *int32
	}{
		"a backfill":              {100, 3, nil},
		"with a TTL of 0":         {100, 3, new(int32(0))},
		"more than a history has": {250, 1000, nil},
		"more than its ids, too":  {400, 1000, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, spec{}, plantest.Suspend, plantest.Keeps(c.limit, 1))
			r.addManualJobs(c.jobs, c.ttl)
			r.runUntil("08:31")
			r.crash()
			r.succeed("08:40")
			r.ExpireJobs()
			for _, when := range []string{"08:50", "09:00"} {
				r.runUntil(when)
				r.runUntil(short(at(when).Add(6 * time.Minute)))
				equal(t, "the successes", r.totals().Succeeded, int64(c.jobs))
				equal(t, "the gaps", len(r.history().Gaps), 0)
				r.crash()
			}
			if c.ttl != nil {
				equal(t, "the Jobs past their TTL", len(r.Jobs()), 0)
			}
		})
	}
}

func TestAFailureWithATTLOutlastsAnOutage(t *testing.T) {
	r := newRig(t, telling("ops"), func(c *batchv1.CronJob) { c.Spec.JobTemplate.Spec.TTLSecondsAfterFinished = new(int32(0)) })
	r.runUntil("09:00")
	r.crash()
	r.fail("09:05")
	r.ExpireJobs()
	r.hears("09:10", "ops Failed 09:00")
	r.recorded("Failed 09:00")
	equal(t, "the Jobs", len(r.Jobs()), 0)
}

func TestUpToAHundredJobsStayWhileTheHistoryCannotBeWritten(t *testing.T) {
	r := newRig(t, spec{}, everyMinute, plantest.Keeps(3, 1))
	r.historyErr = errDenied
	r.succeedEachMinute(150)
	equal(t, "the Jobs", len(r.Jobs()), 103)
	if problem := r.observer.Problem(); !strings.Contains(problem, "no right") {
		t.Errorf("the problem is %q", problem)
	}
	warnings := slices.DeleteFunc(r.Events(), func(e *corev1.Event) bool { return e.Reason != plan.EventFailedRecord })
	equal(t, "the Warnings", len(warnings), 1)

	t.Run("and the leader has the rest", func(t *testing.T) {
		r.t, r.historyErr = t, nil
		r.succeedEachMinute(6)
		r.EditCronJob(r.cronJob, plantest.Suspend)
		r.runUntil("11:20")
		equal(t, "the successes", r.totals().Succeeded, 156)
		equal(t, "the Jobs and the gaps", [2]int{len(r.Jobs()), len(r.history().Gaps)}, [2]int{3, 0})
		equal(t, "the problem", r.observer.Problem(), "")
	})
}

func TestWhatIsLostWhileTheHistoryCannotBeWrittenLiesInAGap(t *testing.T) {
	for name, c := range map[string]struct {
		runs    int
		crashes bool
		kept    int64
	}{"by a crash": {150, true, 103}, "for want of room": {250, false, 203}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, spec{}, everyMinute, plantest.Keeps(3, 1))
			r.historyErr = errDenied
			r.succeedEachMinute(c.runs)
			r.EditCronJob(r.cronJob, plantest.Suspend)
			if r.runUntil("08:30"); c.crashes {
				r.crash()
			} else {
				equal(t, "the count of lost runs", valueOf(r.counters.LostRuns), 47)
			}
			r.historyErr = nil
			r.runUntil("08:30")
			r.runUntil("14:00")
			equal(t, "the successes", r.totals().Succeeded, c.kept)
			gaps := r.history().Gaps
			if len(gaps) != 1 || short(gaps[0].From.Time) != "08:31" || gaps[0].Until.Before(plantest.Stamp("09:17")) || !gaps[0].Until.Before(plantest.Stamp("09:18")) {
				t.Errorf("the gaps are %+v, want the 47 slots from 08:31", gaps)
			}
		})
	}
}

func TestNoStartWaitsForTheHistory(t *testing.T) {
	r := newRig(t, spec{}, plantest.Keeps(0, 0))
	r.historyErr = errDenied
	r.succeed("09:05")
	r.runUntil("09:59")
	equal(t, "the Jobs", len(r.Jobs()), 1)
	r.Refuse(model.JobCreates, apierrors.NewForbidden(batchv1.Resource("jobs"), "", errors.New("exceeded quota")))
	r.runUntil("10:00")
	equal(t, "the Jobs that may fill the quota", len(r.Jobs()), 0)
}

func TestRunsGoOnBeingRecordedAfterTheCRDWasAway(t *testing.T) {
	r := newRig(t, spec{}, everyMinute, plantest.Keeps(0, 0))
	r.succeedEachMinute(2)
	r.replaceHistory(nil)
	r.historyErr = apierrors.NewNotFound(v1alpha1.HistoryResource.GroupResource(), "")
	r.succeedEachMinute(1)
	equal(t, "the Jobs with no CRD", len(r.Jobs()), 0)
	if problem := r.observer.Problem(); !strings.Contains(problem, "removed") {
		t.Errorf("the problem is %q", problem)
	}

	r.historyErr = nil
	r.succeedEachMinute(1)
	r.recorded("Succeeded 08:33", "Succeeded 08:34", "NotRecorded 08:30:01 to 08:32")
}

func TestAJobThatIsDeletedBeforeItIsStored(t *testing.T) {
	t.Run("is recorded at once", func(t *testing.T) {
		r := newRig(t, spec{})
		r.succeed("09:05")
		r.removeJobs()
		r.runUntil("09:05")
		r.recorded("Succeeded 09:00")
	})
	t.Run("leaves a gap after a crash", func(t *testing.T) {
		r := newRig(t, spec{})
		r.succeed("09:05")
		r.succeed("10:05")
		r.runUntil("10:05")
		r.crash()
		r.removeJobs()
		r.runUntil("10:10")
		r.runUntil("10:15")
		r.recorded("Succeeded 09:00", "NotRecorded 10:00 to 10:00")
	})
}

func TestRestartsAndEditsLeaveNoGap(t *testing.T) {
	r := newRig(t, spec{}, plantest.Keeps(1, 1))
	r.succeed("09:05")
	r.runUntil("09:05")
	r.crash()
	r.runUntil("09:20")
	r.EditCronJob(r.cronJob, plantest.Scheduled("30 * * * *"))
	r.succeed("09:35")
	r.runUntil("10:30")
	r.crash()
	r.succeed("10:35")
	r.runUntil("12:40")
	r.runUntil("12:50")
	r.recorded("Succeeded 09:00", "Succeeded 09:30", "Succeeded 10:30", "Missed at 11:30")
}

func TestARunThatGoesWithItsCronJobIsRecordedAsDeleted(t *testing.T) {
	for name, between := range map[string]func(*rig){
		"at once": func(*rig) {},
		"later":   func(r *rig) { r.runUntil("10:01") },
		"while the history fails": func(r *rig) {
			r.historyErr = errDenied
			r.runUntil("10:01")
			r.historyErr = nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, spec{})
			r.succeed("09:05")
			r.runUntil("10:00")
			r.RemoveCronJob(r.cronJob)
			between(r)
			r.create()
			created := short(r.clock.Now())
			r.succeed("11:05")
			r.runUntil("11:10")
			h := r.history()
			if len(h.Gaps) != 1 {
				t.Fatalf("the gaps are %+v", h.Gaps)
			}
			r.recorded("Succeeded 09:00", "Deleted 10:00", "Succeeded 11:00", "Recreated "+short(h.Gaps[0].From.Time)+" to "+created)
		})
	}
}

func TestAnExportThatIsAppliedAgainHasAGap(t *testing.T) {
	r := newRig(t, spec{})
	r.succeed("09:05")
	r.succeed("10:05")
	r.runUntil("10:05")
	export := r.history()
	r.RemoveCronJob(r.cronJob)
	r.runUntil("10:19:58")
	r.replaceHistory(export)
	r.create()

	merged := history.Merge(r.history(), r.cronJob, nil, r.clock.Now())
	if len(merged.Gaps) != 1 || merged.Gaps[0].Reason != v1alpha1.GapRecreated {
		t.Errorf("before the next write, the plugin finds the gaps %+v", merged.Gaps)
	}
	r.succeed("11:05")
	r.runUntil("11:10")
	r.recorded("Succeeded 09:00", "Succeeded 11:00", "Recreated 09:00:01 to 10:20")
}

func TestEachMissedSlotCountsOnItsOwnDay(t *testing.T) {
	// The 12th is a Tuesday.
	r := newRig(t, spec{}, plantest.Scheduled("0 9,10 * * MON-FRI"))
	r.crash()
	r.runUntil("2027-01-19 09:30")
	r.runUntil("2027-01-19 09:40")
	var got []string
	for _, day := range r.history().Days {
		got = append(got, fmt.Sprint(day.Date[8:], ":", day.Missed))
	}
	equal(t, "the misses", strings.Join(got, " "), "12:2 13:2 14:2 15:2 18:2")
}

func TestAnEditAndACleanRestartLeaveNoGap(t *testing.T) {
	for name, edit := range map[string]func(*rig){
		"while a slot is owed": func(r *rig) {
			r.runUntil("10:20")
			r.EditCronJob(r.cronJob, plantest.Scheduled("0,45 * * * *"))
			r.runUntil("10:30")
		},
		"in the second of a slot": func(r *rig) {
			r.runUntil("08:59:58")
			r.EditCronJob(r.cronJob, plantest.Scheduled("45 * * * *"))
			r.runUntil("09:20")
		},
		"just before the stop": func(r *rig) {
			r.runUntil("09:20")
			r.EditCronJob(r.cronJob, plantest.Scheduled("45 * * * *"))
			r.drain()
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, spec{}, plantest.Forbid)
			edit(r)
			r.stop()
			r.runUntil(short(r.clock.Now()))
			r.runUntil(short(r.clock.Now().Add(6 * time.Minute)))
			r.recorded()
		})
	}
}

func TestWithNoCRDAnOldFailureIsPrunedAtOnce(t *testing.T) {
	r := newRig(t, spec{})
	r.historyErr = apierrors.NewNotFound(v1alpha1.HistoryResource.GroupResource(), "")
	r.fail("09:05")
	r.runUntil("09:10")
	r.crash()
	r.EditCronJob(r.cronJob, plantest.Keeps(0, 0))
	r.runUntil("09:20")
	equal(t, "the Jobs", len(r.Jobs()), 0)
}
