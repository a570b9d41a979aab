package modes

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

const (
	alongside = "--mode=alongside"
	// noElection spares a test the wait for a dead leader's Lease.
	noElection = "--leader-elect=false"

	pause    = `{"metadata":{"labels":{"punctual.dev/take-over":"paused"}}}`
	giveBack = `{"metadata":{"labels":{"punctual.dev/take-over":null}},"spec":{"suspend":false}}`
)

func takenOver(c *batchv1.CronJob) {
	c.Spec.Suspend = new(true)
	metav1.SetMetaDataLabel(&c.ObjectMeta, v1alpha1.TakeOverLabel, v1alpha1.TakeOverTrue)
}

func keepsRunning(c *batchv1.CronJob) {
	c.Spec.JobTemplate.Spec.Template.Annotations = kubelet.Script(kubelet.KeepRunning, 0)
}

// createDaily returns the slot of an hour ago, which owe then makes the only one that is owed.
func (n *tenant) createDaily(name string, edits ...func(*batchv1.CronJob)) (slot time.Time, owe func()) {
	n.Helper()
	slot = time.Now().UTC().Add(-time.Hour).Truncate(time.Minute)
	n.create(name, fmt.Sprintf("%d %d * * *", slot.Minute(), slot.Hour()), edits...)
	return slot, func() {
		n.patch(name, fmt.Sprintf(`{"status":{"lastScheduleTime":%q}}`, slot.AddDate(0, 0, -1).Format(time.RFC3339)), "status")
	}
}

func (n *tenant) allClaimed() bool {
	return !slices.ContainsFunc(n.jobs(), func(job batchv1.Job) bool { return metav1.GetControllerOf(&job) == nil })
}

func (n *tenant) checkNoWarnings() {
	n.Helper()
	// Both controllers send events a moment after the cause.
	time.Sleep(3 * time.Second)
	for _, warning := range n.warnings() {
		if deletedTwice(&warning) {
			n.Logf("the built-in controller pruned a Job twice: %s", warning.Message)
			continue
		}
		n.Errorf("%s has the Warning %s: %s", warning.InvolvedObject.Name, warning.Reason, warning.Message)
	}
}

// deletedTwice recognises a fault that the built-in controller has with or without Punctual:
// its cache still shows a Job that it has pruned, so it deletes the Job again, and warns.
func deletedTwice(warning *corev1.Event) bool {
	return warning.Source.Component == "cronjob-controller" && warning.Reason == "FailedDelete" && strings.HasSuffix(warning.Message, " not found")
}

func TestAHundredHealthyRunsRaiseNoWarning(t *testing.T) {
	const cronJobs = 20
	n := newTenant(t, alongsideRules)
	r := n.start(alongside)
	policies := []batchv1.ConcurrencyPolicy{batchv1.AllowConcurrent, batchv1.ForbidConcurrent, batchv1.ReplaceConcurrent}
	for i := range cronJobs {
		n.create(fmt.Sprint("report", i), "@every 20s", takenOver, func(c *batchv1.CronJob) {
			c.Spec.ConcurrencyPolicy, c.Spec.SuccessfulJobsHistoryLimit = policies[i%len(policies)], new(int32(i%2))
		})
	}
	n.await("100 runs", func() bool { return len(n.runs()) >= 100 })
	for i := range cronJobs {
		n.patch(fmt.Sprint("report", i), pause)
	}
	n.await("the built-in controller to prune", func() bool { return len(n.jobs()) == cronJobs/2 && n.allClaimed() })
	n.checkNoWarnings()

	for _, run := range n.runs() {
		if !run.Ours {
			t.Errorf("the built-in controller started %s", run.CronJob)
		}
	}
	if deletes := r.Requests(func(r proxy.Request) bool { return r.Method == http.MethodDelete }); len(deletes) > 0 {
		t.Errorf("Punctual deleted %d Jobs", len(deletes))
	}
	for i := range cronJobs {
		if status := n.get(fmt.Sprint("report", i)).Status; len(status.Active) > 0 || status.LastSuccessfulTime == nil {
			t.Errorf("report%d has the status %+v", i, status)
		}
	}
}

func TestOnlyWhatIsTakenOverIsTouched(t *testing.T) {
	for _, gate := range []string{"true", "false"} {
		t.Run("gate "+gate, func(t *testing.T) {
			n := newTenant(t, alongsideRules)
			n.must(plane.ApplyPolicy(t.Context(), n.namespace, "all", "selector: {}, scheduledTimeEnv: SLOT"))
			for name, edit := range map[string]func(*batchv1.CronJob){
				"ours":      takenOver,
				"ordinary":  func(*batchv1.CronJob) {},
				"suspended": func(c *batchv1.CronJob) { c.Spec.Suspend = new(true) },
			} {
				_, owe := n.createDaily(name, edit)
				owe()
			}
			r := n.start(alongside, "--feature-gates=CronJobControllerV2="+gate)
			n.await("a Job from each controller", func() bool { return len(n.jobs()) == 2 && n.allClaimed() })
			n.checkNoWarnings()

			for _, job := range n.jobs() {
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
}

func TestReplaceWorksAlongside(t *testing.T) {
	n := newTenant(t, alongsideRules)
	n.start(alongside)
	n.create("report", "@every 10s", takenOver, keepsRunning, func(c *batchv1.CronJob) { c.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent })
	n.await("five runs", func() bool { return len(n.runs()) >= 5 })
	n.patch("report", pause)
	n.await("one Job, listed and claimed", func() bool {
		jobs, active := n.jobs(), n.get("report").Status.Active
		return len(jobs) == 1 && len(active) == 1 && active[0].UID == jobs[0].UID && n.allClaimed()
	})
	n.checkNoWarnings()
}

func TestAStartIsCompletedAfterACrashBetweenItsSteps(t *testing.T) {
	for name, test := range map[string]struct {
		lostWrite string
		givenBack bool
	}{
		"before the slot is stored": {lostWrite: "cronjobs"},
		"before the Job is claimed": {lostWrite: "jobs"},
		"and after a give-back":     {lostWrite: "cronjobs", givenBack: true},
	} {
		t.Run(name, func(t *testing.T) {
			n := newTenant(t, alongsideRules)
			first := n.start(alongside, noElection)
			slot, owe := n.createDaily("report", takenOver, keepsRunning)
			n.await("the first ledger", func() bool { return n.get("report").Annotations[v1alpha1.LedgerAnnotation] != "" })
			first.Inject(proxy.Swallow(func(r proxy.Request) bool { return r.Method == http.MethodPatch && r.Resource == test.lostWrite }))
			owe()
			n.await("the write", func() bool { return len(first.Requests(proxy.Faulted)) > 0 })
			first.Kill()
			if len(n.jobs()) != 1 || n.allClaimed() {
				t.Fatalf("the crash left %+v", n.jobs())
			}
			if test.givenBack {
				n.patch("report", giveBack)
			}

			n.start(alongside, noElection)
			n.await("the claim", n.allClaimed)
			n.checkNoWarnings()
			if status := n.get("report").Status; len(n.runs()) != 1 || len(status.Active) != 1 || !status.LastScheduleTime.Time.Equal(slot) {
				t.Errorf("%d runs, and the status is %+v", len(n.runs()), status)
			}
		})
	}
}

func TestAnApplyThatResetsSuspendLeavesTheCronJobToTheBuiltInController(t *testing.T) {
	n := newTenant(t, alongsideRules)
	n.start(alongside)
	n.create("report", "* * * * *", takenOver)
	n.await("Punctual's run", func() bool { return len(n.runs()) == 1 })
	n.must(plane.Apply(t.Context(), fmt.Appendf(nil,
		"{apiVersion: batch/v1, kind: CronJob, metadata: {name: report, namespace: %s}, spec: {suspend: false}}", n.namespace)))
	n.await("the next run", func() bool { return len(n.runs()) == 2 })

	if runs := n.runs(); !runs[0].Ours || runs[1].Ours || runs[1].Slot.Sub(runs[0].Slot) != time.Minute {
		t.Errorf("the runs are %+v", runs)
	}
	if warnings := n.warnings(); len(warnings) != 1 || warnings[0].Reason != "TakeOverIgnored" {
		t.Errorf("the Warnings are %+v", warnings)
	}
}
