package modes

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

const (
	pause    = `{"metadata":{"labels":{"punctual.dev/take-over":"paused"}}}`
	giveBack = `{"metadata":{"labels":{"punctual.dev/take-over":null}},"spec":{"suspend":false}}`
)

// createDaily returns the slot of an hour ago, which owe then makes the only one that is owed.
func createDaily(c *harness.Case, name string, edits ...harness.Edit) (slot time.Time, owe func()) {
	c.Helper()
	slot = harness.MinutesAgo(60)
	create(c, name, harness.DailyAt(slot), edits...)
	return slot, func() { c.OweFrom(name, slot) }
}

func checkNoWarnings(c *harness.Case) {
	c.Helper()
	// Both controllers send events a moment after the cause.
	time.Sleep(3 * time.Second)
	for _, warning := range c.Warnings() {
		if deletedTwice(&warning) {
			c.Logf("the built-in controller pruned a Job twice: %s", warning.Message)
			continue
		}
		c.Errorf("%s has the Warning %s: %s", warning.InvolvedObject.Name, warning.Reason, warning.Message)
	}
}

// deletedTwice recognises a fault that the built-in controller has with or without Punctual:
// its cache still shows a Job that it has pruned, so it deletes the Job again, and warns.
func deletedTwice(warning *corev1.Event) bool {
	return warning.Source.Component == "cronjob-controller" && warning.Reason == "FailedDelete" && strings.HasSuffix(warning.Message, " not found")
}

func TestAHundredHealthyRunsRaiseNoWarning(t *testing.T) {
	const cronJobs = 20
	harness.Slow(t)
	c := caseWithRole(t, alongsideRules)
	r := start(c, harness.Alongside)
	policies := []batchv1.ConcurrencyPolicy{batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent}
	for i := range cronJobs {
		create(c, fmt.Sprint("report", i), "@every 20s", harness.TakenOver, func(cronJob *batchv1.CronJob) {
			cronJob.Spec.ConcurrencyPolicy, cronJob.Spec.SuccessfulJobsHistoryLimit = policies[i%len(policies)], new(int32(i%2))
		})
	}
	check.Eventually(c, "100 runs", func() bool { return len(c.Runs()) >= 100 })
	for i := range cronJobs {
		c.Patch(fmt.Sprint("report", i), pause)
	}
	check.Eventually(c, "the built-in controller to prune", func() bool { return len(c.ListJobs()) == cronJobs/2 && c.AllClaimed() })
	checkNoWarnings(c)

	for _, run := range c.Runs() {
		if !run.Ours {
			t.Errorf("the built-in controller started %s", run.CronJob)
		}
	}
	if deletes := r.Requests(func(r proxy.Request) bool { return r.Method == http.MethodDelete }); len(deletes) > 0 {
		t.Errorf("Punctual deleted %d Jobs", len(deletes))
	}
	for i := range cronJobs {
		if status := c.Get(fmt.Sprint("report", i)).Status; len(status.Active) > 0 || status.LastSuccessfulTime == nil {
			t.Errorf("report%d has the status %+v", i, status)
		}
	}
}

func TestOnlyWhatIsTakenOverIsTouched(t *testing.T) {
	eachGate(t, func(t *testing.T, gate string) {
		c := caseWithRole(t, alongsideRules)
		c.ApplyPolicy("all", "selector: {}, scheduledTimeEnv: SLOT")
		for name, edit := range map[string]harness.Edit{
			"ours":      harness.TakenOver,
			"ordinary":  func(*batchv1.CronJob) {},
			"suspended": harness.Suspended,
		} {
			_, owe := createDaily(c, name, edit)
			owe()
		}
		r := start(c, harness.Alongside, gate)
		check.Eventually(c, "a Job from each controller", func() bool { return len(c.ListJobs()) == 2 && c.AllClaimed() })
		checkNoWarnings(c)

		for _, job := range c.ListJobs() {
			hasPolicy := len(job.Spec.Template.Spec.Containers[0].Env) > 0
			if strings.HasPrefix(job.Name, "suspended") || hasPolicy != strings.HasPrefix(job.Name, "ours") {
				t.Errorf("there is a Job %s, and its policy is %t", job.Name, hasPolicy)
			}
		}
		for _, request := range r.Requests(proxy.BatchWrites) {
			if request.Name != "" && !strings.HasPrefix(request.Name, "ours") {
				t.Errorf("Punctual sent %s %s", request.Method, request.Path)
			}
		}
	})
}

func TestReplaceWorksAlongside(t *testing.T) {
	harness.Quick(t)
	c := caseWithRole(t, alongsideRules)
	start(c, harness.Alongside)
	create(c, "report", "@every 10s", harness.TakenOver, harness.Pods(kubelet.KeepRunning), harness.Concurrency(batchv1.ReplaceConcurrent))
	check.Eventually(c, "five runs", func() bool { return len(c.Runs()) >= 5 })
	c.Patch("report", pause)
	check.Eventually(c, "one Job, listed and claimed", func() bool {
		jobs, active := c.ListJobs(), c.Get("report").Status.Active
		return len(jobs) == 1 && len(active) == 1 && active[0].UID == jobs[0].UID && c.AllClaimed()
	})
	checkNoWarnings(c)
}

func TestAStartIsCompletedAfterACrashBetweenItsSteps(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		lostWrite string
		givenBack bool
	}{
		"before the slot is stored": {lostWrite: "cronjobs"},
		"before the Job is claimed": {lostWrite: "jobs"},
		"and after a give-back":     {lostWrite: "cronjobs", givenBack: true},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Quick(t)
			c := caseWithRole(t, alongsideRules)
			first := start(c, harness.Alongside, harness.NoElection)
			slot, owe := createDaily(c, "report", harness.TakenOver, harness.Pods(kubelet.KeepRunning))
			check.Eventually(c, "the first ledger", func() bool { return c.Get("report").Annotations[v1alpha1.LedgerAnnotation] != "" })
			first.Inject(proxy.Swallow(func(r proxy.Request) bool { return r.Method == http.MethodPatch && r.Resource == test.lostWrite }))
			owe()
			check.Eventually(c, "the write", func() bool { return len(first.Requests(proxy.Faulted)) > 0 })
			first.Kill()
			if len(c.ListJobs()) != 1 || c.AllClaimed() {
				t.Fatalf("the crash left %+v", c.ListJobs())
			}
			if test.givenBack {
				c.Patch("report", giveBack)
			}

			start(c, harness.Alongside, harness.NoElection)
			check.Eventually(c, "the claim", c.AllClaimed)
			checkNoWarnings(c)
			if status := c.Get("report").Status; len(c.Runs()) != 1 || len(status.Active) != 1 || !status.LastScheduleTime.Time.Equal(slot) {
				t.Errorf("%d runs, and the status is %+v", len(c.Runs()), status)
			}
		})
	}
}

func TestAnApplyThatResetsSuspendLeavesTheCronJobToTheBuiltInController(t *testing.T) {
	harness.Quick(t)
	c := caseWithRole(t, alongsideRules)
	start(c, harness.Alongside)
	create(c, "report", "* * * * *", harness.TakenOver)
	check.Eventually(c, "Punctual's run", func() bool { return len(c.Runs()) == 1 })
	c.Apply("{apiVersion: batch/v1, kind: CronJob, metadata: {name: report, namespace: NAMESPACE}, spec: {suspend: false}}")
	check.Eventually(c, "the next run", func() bool { return len(c.Runs()) == 2 })

	if runs := c.Runs(); !runs[0].Ours || runs[1].Ours || runs[1].Slot.Sub(runs[0].Slot) != time.Minute {
		t.Errorf("the runs are %+v", runs)
	}
	if warnings := c.Warnings(); len(warnings) != 1 || warnings[0].Reason != "TakeOverIgnored" {
		t.Errorf("the Warnings are %+v", warnings)
	}
}
