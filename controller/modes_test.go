package controller_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller"
	"github.com/punctual-cron/punctual/internal/testing/model"
)

func labelled(key, value string) option {
	return func(c *batchv1.CronJob) { metav1.SetMetaDataLabel(&c.ObjectMeta, key, value) }
}

func takeOver(value string, suspend bool) option {
	return func(c *batchv1.CronJob) {
		c.Spec.Suspend = &suspend
		labelled(v1alpha1.TakeOverLabel, value)(c)
	}
}

func TestTheTakeOverLabelMeansTheSameInBothModes(t *testing.T) {
	for _, test := range []struct {
		value                      string
		suspend                    bool
		replace, alongside, warned bool
	}{
		{value: "true", suspend: true, replace: true, alongside: true},
		{value: "paused", suspend: true},
		{value: "true", replace: true, warned: true},
		{value: "paused", replace: true, warned: true},
		{value: "yes", suspend: true, warned: true},
	} {
		for mode, runs := range map[controller.Mode]bool{controller.ModeReplace: test.replace, controller.ModeAlongside: test.alongside} {
			eachDriver(t, all, func(w *world) {
				w.options.Mode = mode
				w.add("1 0 * * *", takeOver(test.value, test.suspend))
				w.run()
				w.until(3 * minute)
				if ran, warnings := len(w.Jobs()) == 1, strings.Count(w.warnings(), "TakeOverIgnored"); ran != runs || warnings > 1 || (warnings == 1) != test.warned {
					w.t.Errorf("%s, %+v: ran is %t, and the Warnings are %q", mode, test, ran, w.warnings())
				}
			})
		}
	}
}

func TestAlongsideAStartIsACreateAStoreAndAClaim(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		w.options.Mode = controller.ModeAlongside
		w.add("1 0 * * *", takeOver("true", true), noHistory)
		w.add("1 0 * * *", named("default", "theirs"))
		w.run()
		w.takeRequests()
		w.until(minute)
		equal(w, "requests", strings.Join(w.takeRequests(), ", "), "create jobs, patch cronjobs/status, patch jobs, create events")

		// The built-in controller has the first chance to take the Job off the list.
		w.EndJob(w.onlyJob(), batchv1.JobComplete)
		w.until(minute + 4*second)
		equal(w, "active at first", len(w.status().Active), 1)
		w.until(5 * minute)
		equal(w, "later requests", strings.Join(w.takeRequests(), ", "), "patch cronjobs/status")
		equal(w, "active", len(w.status().Active), 0)
	})
}

func TestAClaimThatIsRefusedIsReportedAndHoldsNoSlot(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		w.options.Mode = controller.ModeAlongside
		w.add(everyMinute, takeOver("true", true))
		w.run()
		w.intercept("patch jobs", refuse)
		w.until(2 * minute)
		equal(w, "starts", w.starts(), "1m0s 2m0s")
		equal(w, "Warnings", w.warnings(), "FailedRecord")
		w.stopIntercepting()
		w.until(3*minute + 30*second)
		w.settled()
	})
}

func TestAJobLeftUnclaimedIsClaimedAfterASwitchToReplace(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.options.Mode = controller.ModeAlongside
		w.add("1 0 * * *", takeOver("true", true))
		first := w.run()
		w.intercept("patch jobs", refuse)
		w.until(minute)
		first.stop()
		w.stopIntercepting()
		w.options.Mode = controller.ModeReplace
		w.run()
		equal(w, "controller", *w.onlyJob().OwnerReferences[0].Controller, true)
	})
}

func TestASlotRunsOnceThoughItsCronJobMovesBeforeItIsStored(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		cronJob := w.add("1 0 * * *", labelled("shard", "a"))
		w.options.CronJobSelector = labels.SelectorFromSet(labels.Set{"shard": "a"})
		a := w.run()
		w.options.CronJobSelector = labels.SelectorFromSet(labels.Set{"shard": "b"})
		b := w.run()
		w.intercept("patch", refuse)
		w.until(minute)
		w.removeJob(w.EndJob(w.onlyJob(), batchv1.JobComplete))
		synctest.Wait()
		w.EditCronJob(cronJob, labelled("shard", "b"))
		synctest.Wait()
		w.stopIntercepting()
		w.until(3 * minute)
		equal(w, "starts", w.starts(), "1m0s")
		equal(w, "lastSuccessfulTime", w.sinceMidnight(w.status().LastSuccessfulTime), minute)

		w.until(24*time.Hour + 2*minute)
		equal(w, "runs of the old shard", a.metric("punctual_runs_total"), 1)
		equal(w, "runs of the new shard", b.metric("punctual_runs_total"), 1)
	})
}

func TestAJobThatCannotBeClaimedDoesNotKeepTheOthers(t *testing.T) {
	eachDriver(t, all, func(w *world) {
		w.options.Mode = controller.ModeAlongside
		w.add(everyMinute, takeOver("true", true))
		w.run()
		w.intercept("patch jobs", func(_ context.Context, request model.Request) error {
			if request.Name == firstJob {
				return errQuota
			}
			return nil
		})
		w.until(3 * minute)
		equal(w, "Jobs", len(w.Jobs()), 3)
		for _, job := range w.Jobs() {
			equal(w, job.Name+" is claimed", *job.OwnerReferences[0].Controller, job.Name != firstJob)
		}
	})
}
