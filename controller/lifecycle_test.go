package controller_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/punctual-cron/punctual/controller"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

func unavailable(context.Context, model.Request) error {
	return apierrors.NewServiceUnavailable("away")
}

func TestNegativeOptionsAreRefused(t *testing.T) {
	for _, options := range []controller.Options{{Workers: -1}, {FlushTimeout: -1}} {
		if _, err := controller.NewSweep(t.Context(), &model.Clientset{}, options); err == nil {
			t.Errorf("%+v was accepted", options)
		}
	}
}

func TestAStandbyIsReadyOnceBothCachesAreFullAndWritesNothing(t *testing.T) {
	for _, action := range []string{"list jobs", "list cronjobs"} {
		t.Run(action, func(t *testing.T) {
			eachDriver(t, watching, func(w *world) {
				w.add(everyMinute)
				w.intercept(action, unavailable)
				r := w.standby()
				equal(w, "HasSynced", r.HasSynced(), false)
				w.stopIntercepting()
				w.until(2 * minute)
				equal(w, "HasSynced", r.HasSynced(), true)
				equal(w, "writes, the user's included", len(w.Changes()), 1)
			})
		})
	}
}

func TestTheSweepIsUnreadyButAliveWhileItCannotList(t *testing.T) {
	eachDriver(t, []driver{sweep}, func(w *world) {
		r := w.run()
		w.intercept("list", unavailable)
		w.until(5 * minute)
		equal(w, "HasSynced", r.HasSynced(), false)
		equal(w, "liveness", r.Check(nil), nil)
		w.stopIntercepting()
		w.until(5*minute + 10*second)
		equal(w, "HasSynced", r.HasSynced(), true)
	})
}

func TestNothingStartsBeforeAConsistentRead(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add(everyMinute)
		r := w.standby()
		w.intercept("list jobs", unavailable)
		r.lead()
		w.until(minute + 30*second)
		equal(w, "Jobs", len(w.Jobs()), 0)
		equal(w, "HasSynced of a sweep that has never listed", w.driver == sweep && r.HasSynced(), false)
		w.stopIntercepting()
		w.until(minute + 45*second)
		equal(w, "Jobs", len(w.Jobs()), 1)
	})
}

func TestLivenessFailsWhileAWorkerIsWedged(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add("1 0 * * *")
		unwedge := make(chan struct{})
		w.intercept("create jobs", func(context.Context, model.Request) error {
			<-unwedge
			return nil
		})
		r := w.run()
		w.until(minute + 40*second)
		equal(w, "liveness during a slow request", r.Check(nil), nil)
		w.until(5 * minute)
		equal(w, "whether liveness fails", r.Check(nil) != nil, true)
		close(unwedge)
		w.until(5*minute + second)
		equal(w, "liveness afterwards", r.Check(nil), nil)
	})
}

func TestPendingRecordsAreStoredWhenTheContextEnds(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.burst("default", 50)
		r := w.run()
		w.until(minute + 100*time.Millisecond)
		started := len(w.Jobs())
		within(w, "Jobs in mid-burst", started, 1, 40)
		r.stop()
		within(w, "Jobs after stopping", len(w.Jobs()), started, started+w.options.Workers)
		recorded := 0
		for _, cronJob := range w.CronJobs() {
			recorded += len(cronJob.Status.Active)
		}
		equal(w, "recorded Jobs", recorded, len(w.Jobs()))
		w.takeRequests()
		w.until(2 * minute)
		equal(w, "requests after Run returned", len(w.takeRequests()), 0)
	})
}

func TestStoppingFitsInAGracePeriodWhenTheServerHangs(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add(everyMinute)
		r := w.run()
		w.intercept("patch", hang)
		w.until(minute)
		r.stop()
		within(w, "the time to stop", time.Since(w.midnight)-minute, 0, 25*second)
	})
}

func TestTakingChargeWithAStaleCacheStartsNothingTwice(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		w.add(everyMinute, noHistory)
		first := w.run()
		w.lag = 40 * second
		next := w.standby()
		w.until(minute)
		w.EndJob(w.onlyJob(), batchv1.JobComplete)
		w.until(minute + 10*second)
		equal(w, "Jobs left to lock the slot", len(w.Jobs()), 0)
		first.stop()
		next.lead()
		w.until(2*minute + 50*second)
		equal(w, "starts", w.starts(), "1m0s 2m0s")
		w.settled()
	})
}

func TestLeadersThatCannotStoreBeforeTheyGoRunEachSlotOnce(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		const cronJobs = 10
		for i := range cronJobs {
			w.add("1,2 0 * * *", noHistory, named("default", fmt.Sprint("report", i)))
		}
		w.intercept("patch", unavailable)
		for turn := range time.Duration(8) {
			r := w.run()
			for _, job := range w.Jobs() {
				if job.Status.CompletionTime == nil {
					w.EndJob(job, batchv1.JobComplete)
				}
			}
			w.until((turn + 1) * 20 * second)
			r.stop()
		}
		w.stopIntercepting()
		w.run()
		equal(w, "starts", len(w.creates()), 2*cronJobs)
		equal(w, "Jobs left", len(w.Jobs()), 0)
		w.settled()
	})
}
