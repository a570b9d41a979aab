package controller_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/internal/testing/model"
)

func TestRetriesBackOffAndDoNotLoseTheNextSlot(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add("*/10 * * * *")
		w.intercept("create jobs", refuse)
		w.run()
		w.until(20*minute - time.Millisecond)
		within(w, "attempts", count(w.takeRequests(), "create jobs"), 5, 20)
		equal(w, "Warnings", w.warnings(), "FailedCreate")
		w.stopIntercepting()
		w.until(30 * minute)
		equal(w, "starts", w.starts(), "20m0s 30m0s")
		equal(w, "Warnings", w.warnings(), "FailedCreate MissSchedule")
		w.settled()
	})
}

func TestARetryThatSucceedsLeavesTheNextSlotsTimerSet(t *testing.T) {
	for _, action := range []string{"create jobs", "patch cronjobs/status"} {
		t.Run(action, func(t *testing.T) {
			eachDriver(t, watching, func(w *world) {
				w.add("*/5 * * * *")
				w.run()
				w.intercept(action, func(context.Context, model.Request) error { return apierrors.NewTooManyRequests("busy", 1) })
				w.until(5*minute + 2*second)
				w.stopIntercepting()
				w.until(10 * minute)
				equal(w, "Jobs", len(w.Jobs()), 2)
				w.settled()
			})
		})
	}
}

func TestPruningFreesTheQuotaForTheSlot(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add(everyMinute, noHistory)
		w.intercept("create jobs", func(context.Context, model.Request) error {
			if len(w.Jobs()) > 0 {
				return errQuota
			}
			return nil
		})
		first := w.run()
		w.until(minute)
		first.stop()
		w.EndJob(w.onlyJob(), batchv1.JobComplete)
		w.until(2*minute + 20*second)
		w.run()
		equal(w, "starts", w.starts(), "1m0s 2m20s")
	})
}

func TestReplaceStartsWhateverBecomesOfTheOldJobBeforeItsDelete(t *testing.T) {
	for name, happen := range map[string]func(*world, *batchv1.Job){
		"nothing":     func(*world, *batchv1.Job) {},
		"it vanishes": (*world).removeJob,
		"it ends":     func(w *world, job *batchv1.Job) { w.EndJob(job, batchv1.JobComplete) },
	} {
		t.Run(name, func(t *testing.T) {
			eachDriver(t, all, func(w *world) {
				w.add(everyMinute, replace)
				w.run()
				w.until(minute)
				old := w.onlyJob()
				w.intercept("delete jobs", func(context.Context, model.Request) error {
					happen(w, old)
					return nil
				})
				w.until(2*minute + 30*second)
				equal(w, "starts", w.starts(), "1m0s 2m0s")
				equal(w, "the Job that is left", w.onlyJob().Name, "report-15778082")
				equal(w, "Warnings", w.warnings(), "")
				w.settled()
			})
		})
	}
}

func TestAnImageChangeBeforeTheStatusWriteStartsNoSecondJob(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.lag = 20 * second
		cronJob := w.add(everyMinute)
		w.run()
		edit := sync.OnceFunc(func() {
			w.EditCronJob(cronJob, func(c *batchv1.CronJob) {
				c.Spec.JobTemplate.Spec.Template.Spec.Containers = []corev1.Container{{Image: "report:2"}}
			})
		})
		w.intercept("patch", func(context.Context, model.Request) error {
			edit()
			return nil
		})
		w.until(minute + 50*second)
		equal(w, "creates", count(w.takeRequests(), "create jobs"), 1)
		equal(w, "the generation", w.CronJobs()[0].Generation, 2)
		equal(w, "lastScheduleTime", w.sinceMidnight(w.status().LastScheduleTime), minute)
		equal(w, "Warnings", w.warnings(), "")
		w.settled()
	})
}

func TestANameTakenByAnotherJobIsOneMiss(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add(everyMinute, replace)
		w.addJob(&batchv1.Job{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: firstJob}})
		r := w.run()
		w.until(2 * minute)
		equal(w, "starts", w.starts(), "2m0s")
		equal(w, "creates", count(w.takeRequests(), "create jobs"), 2)
		equal(w, "Warnings", w.warnings(), "MissSchedule")
		equal(w, "misses", r.metric("punctual_misses_total"), 1)
		equal(w, "the reason", w.ledger().Misses[0].Reason, "NameTaken")
		w.settled()
	})
}

func TestABadCronJobGetsOneWarningAndDisturbsNoOther(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.add("TZ=", named("default", "bad"))
		w.add(everyMinute)
		w.run()
		w.until(2 * minute)
		equal(w, "starts", w.starts(), "1m0s 2m0s")
		equal(w, "Warnings", w.warnings(), "UnparseableSchedule")
	})
}

func TestAPanicInOneSyncIsCountedAndSurvived(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.options.Workers = 1
		w.add(everyMinute, named("cursed", "report"))
		w.add(everyMinute)
		w.intercept("create jobs", func(_ context.Context, request model.Request) error {
			if request.Namespace == "cursed" {
				panic("a bug")
			}
			return nil
		})
		r := w.run()
		w.until(minute + 5*second)
		equal(w, "starts", w.starts(), "1m0s")
		equal(w, "panics", r.metric("punctual_sync_panics_total"), 1)
		w.stopIntercepting()
		w.until(minute + 30*second)
		equal(w, "Jobs", len(w.Jobs()), 2)
	})
}

func TestAConflictFromABusyQuotaIsTriedAgainAtOnceAndQuietly(t *testing.T) {
	for conflicts, want := range map[int]struct{ starts, warnings string }{5: {"1m0s", ""}, 1000: {"", "FailedCreate"}} {
		eachDriver(t, all, func(w *world) {
			w.add(everyMinute)
			left := conflicts
			w.intercept("create jobs", func(context.Context, model.Request) error {
				if left == 0 {
					return nil
				}
				left--
				return apierrors.NewConflict(corev1.Resource("resourcequotas"), "jobs", errors.New("the object has been modified"))
			})
			w.run()
			w.until(minute + 30*second)
			equal(w, "starts", w.starts(), want.starts)
			equal(w, "Warnings", w.warnings(), want.warnings)
		})
	}
}

func TestACronJobGoesOnAfterHoursInWhichItsStatusCouldNotBeStored(t *testing.T) {
	eachUncheckedWorld(t, []driver{trimmed}, func(w *world) {
		w.add(everyMinute)
		w.run()
		w.until(minute + second)
		w.intercept("patch cronjobs", refuse)
		// More Jobs come and go than the table keeps. The first is in the stored status.active.
		for slot := minute; slot <= 110*minute; slot += minute {
			w.until(slot + 2*second)
			w.removeJob(w.EndJob(w.onlyJob(), batchv1.JobComplete))
		}
		w.stopIntercepting()
		w.until(113*minute + second)
		equal(w, "lastScheduleTime", w.sinceMidnight(w.status().LastScheduleTime), 113*minute)
	})
}
