//go:build !race

// The race detector makes this test ten times slower.

package controller_test

import (
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
)

func TestFiveThousandCronJobsRunEverySlotOfADay(t *testing.T) {
	// None of these changes its clocks on the bubble's first day.
	zones := []string{"UTC", "America/New_York", "Europe/Berlin", "Asia/Kolkata", "Asia/Kathmandu", "Australia/Lord_Howe"}
	// Any 24 hours hold the same number of these slots, in any zone.
	pick := func(i int) (schedule string, runs int) {
		switch {
		case i%1000 == 0:
			return "*/15 * * * *", 96
		case i%250 == 1:
			return "@hourly", 24
		case i%50 == 2:
			return "@every 5h", 4
		case i%10 == 3:
			return fmt.Sprintf("%d */6 * * *", i%60), 4
		case i%10 == 4:
			return "0 0 1 7 *", 0
		case i%10 == 5:
			return fmt.Sprintf("%d 3,15 * * *", i%60), 2
		case i%2 == 0:
			return "@daily", 1
		default:
			return fmt.Sprintf("%d %d * * *", i%60, i%24), 1
		}
	}

	eachDriver(t, []driver{trimmed}, func(w *world) {
		w.options.Workers = 0
		want, total := map[string]int{}, 0
		for i := range 5000 {
			name := fmt.Sprint("report", i)
			schedule, runs := pick(i)
			want[name], total = runs, total+runs
			w.add(schedule, named(fmt.Sprint("team", i%500), name), noHistory, func(c *batchv1.CronJob) {
				c.Spec.TimeZone = &zones[i/7%len(zones)]
			})
		}
		r := w.run()
		endJobs := func() {
			for _, job := range w.Jobs() {
				w.EndJob(job, batchv1.JobComplete)
			}
		}
		for quarter := range time.Duration(96) {
			w.until((quarter+1)*15*minute + 10*second)
			endJobs()
		}
		w.until(24*hour + 30*second)
		w.settled()

		got := map[string]int{}
		for _, change := range w.creates() {
			got[change.Job.OwnerReferences[0].Name]++
		}
		for name, runs := range want {
			equal(w, "runs of "+name, got[name], runs)
		}
		requests := w.takeRequests()
		equal(w, "creates", count(requests, "create jobs"), total)
		equal(w, "deletes", count(requests, "delete jobs"), total)
		equal(w, "status writes", count(requests, "patch cronjobs/status"), len(w.CronJobs())+2*total)
		equal(w, "reads", count(requests, "get jobs")+count(requests, "get cronjobs"), 0)
		equal(w, "misses", r.metric("punctual_misses_total"), 0)
		equal(w, "Warnings", w.warnings(), "")
	})
}
