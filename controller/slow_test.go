package controller_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/internal/testing/model"
)

func TestAWebhookThatHangsForManyNamespacesGetsHalfTheWorkers(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		w.options.Workers = 64
		for i := range 200 {
			w.add(everyMinute, named(fmt.Sprint("hanging-", i/2), fmt.Sprint("report-", i)))
		}
		w.add("@every 10s", func(c *batchv1.CronJob) { c.Spec.StartingDeadlineSeconds = new(int64(3)) })
		var hung atomic.Int32
		w.intercept("create jobs", func(ctx context.Context, request model.Request) error {
			if request.Namespace == "default" {
				return nil
			}
			hung.Add(1)
			defer hung.Add(-1)
			return hang(ctx, request)
		})
		w.run()

		// Each namespace has timed out once by now.
		const known = 3 * minute
		w.until(known)
		before := len(w.creates())
		for now := known; now <= known+5*minute; now += second {
			w.until(now)
			within(w, "creates that hang", int(hung.Load()), 1, 32)
		}
		equal(w, "starts in the healthy namespace", len(w.creates())-before, 30)
	})
}

func TestASlowAPIServerKeepsMostOfTheWorkersBusy(t *testing.T) {
	eachDriver(t, watching, func(w *world) {
		const cronJobs, workers, latency = 320, 16, 2 * second
		w.options.Workers = workers
		for i := range cronJobs {
			w.add("0 * * * *", named(fmt.Sprint("team-", i%20), fmt.Sprint("report-", i)))
		}
		w.run()
		w.until(59 * minute)
		w.intercept("", func(context.Context, model.Request) error {
			<-time.After(latency)
			return nil
		})
		// With all the workers it would take 40 s, and with half of them 80 s.
		w.until(60*minute + 50*second)
		equal(w, "starts", len(w.creates()), cronJobs)
		w.stopIntercepting()
		w.until(62 * minute)
	})
}
