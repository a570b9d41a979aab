package modes

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

// watchRules have no right to write a CronJob or a Job.
const watchRules = readRules + `
- {apiGroups: [""], resources: [pods], verbs: [list, watch]}
- {apiGroups: [punctual.dev], resources: [cronjobpolicies/status], verbs: [patch]}
- {apiGroups: [punctual.dev], resources: [cronjobhistories], verbs: [get, list, create, update, delete]}`

// receiver keeps the messages that it gets.
type receiver struct {
	file     string
	mu       sync.Mutex
	messages []string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{file: filepath.Join(t.TempDir(), "receivers.yaml")}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.messages = append(r.messages, string(body))
	}))
	t.Cleanup(server.Close)
	check.NoError(t, os.WriteFile(r.file, []byte("receivers: [{name: ops, type: slack, url: "+server.URL+"}]"), 0o600))
	return r
}

func (r *receiver) received() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.messages)
}

func checkNoBatchWrite(c *harness.Case, process *harness.Controller) {
	for _, request := range process.Requests(proxy.Writes) {
		if strings.HasPrefix(request.Path, "/apis/batch/") {
			c.Errorf("Punctual tried to %s %s", request.Method, request.Path)
		}
	}
}

func TestWhatTheBuiltInControllerRunsIsRecordedAndTold(t *testing.T) {
	t.Parallel()
	for mode, rules := range map[string]string{"shadow": watchRules, "alongside": alongsideRules + watchRules} {
		t.Run(mode, func(t *testing.T) {
			harness.Quick(t)
			testWatching(caseWithRole(t, rules), "--mode="+mode)
		})
	}
}

func testWatching(c *harness.Case, mode string) {
	ops := newReceiver(c.T)
	args := []string{mode, harness.NoElection, "--receivers-file=" + ops.file}
	first := start(c, args...)
	c.ApplyPolicy("all", "selector: {}, notify: [{receiver: ops}]")
	c.AwaitPolicyReady("all")

	slot := harness.MinutesAgo(5)
	fleeting := func(cronJob *batchv1.CronJob) {
		cronJob.Spec.SuccessfulJobsHistoryLimit, cronJob.Spec.FailedJobsHistoryLimit = new(int32(0)), new(int32(0))
		cronJob.Spec.JobTemplate.Spec.TTLSecondsAfterFinished = new(int32(0))
	}
	c.CreateOwing("good", slot, fleeting, harness.Pods(kubelet.Succeed))
	c.CreateOwing("bad", slot, fleeting, harness.Pods(kubelet.Fail))
	c.CreateOwing("long", slot, fleeting, harness.Pods(kubelet.KeepRunning))
	check.Eventually(c, "the failure to be told", func() bool {
		bad := c.History("bad")
		return len(c.History("good").Runs) > 0 && len(bad.Runs) > 0 && len(bad.Unsent) == 0 && len(ops.received()) > 0
	})
	c.AwaitSlot("long", slot)
	check.NoError(c, first.Stop())

	second := start(c, args...)
	second.AwaitMetrics(`punctual_cronjob_oldest_active_job_age_seconds{cronjob="long"`)
	c.EndPodsOf(harness.JobName("long", slot), kubelet.Succeed)
	check.Eventually(c, "the last run", func() bool { return len(c.History("long").Runs) > 0 && len(c.ListJobs()) == 0 })

	for name, want := range map[string]v1alpha1.Outcome{"good": v1alpha1.OutcomeSucceeded, "bad": v1alpha1.OutcomeFailed, "long": v1alpha1.OutcomeSucceeded} {
		if h := c.History(name); len(h.Runs) != 1 || h.Runs[0].Outcome != want || !h.Runs[0].Slot.Time.Equal(slot) {
			c.Errorf("%s has the runs %+v", name, h.Runs)
		}
	}
	if messages := ops.received(); len(messages) != 1 || !strings.Contains(messages[0], "/bad failed") || !strings.Contains(messages[0], "code 1") {
		c.Errorf("the messages are %q", messages)
	}
	c.RunPlugin(0, "history bad", "Failed", "code 1")
	checkNoBatchWrite(c, first)
	checkNoBatchWrite(c, second)
}

func TestASlotThatTheBuiltInControllerLeavesOutIsRecorded(t *testing.T) {
	harness.Slow(t)
	c := caseWithRole(t, watchRules)
	process := start(c, "--mode=shadow")
	c.Create("busy", "* * * * *", harness.Pods(kubelet.KeepRunning), harness.Concurrency(batchv1.ForbidConcurrent),
		func(cronJob *batchv1.CronJob) { cronJob.Spec.StartingDeadlineSeconds = new(int64(20)) })
	ran := c.AwaitRuns(1)[0].Slot

	check.Eventually(c, "a later miss", func() bool {
		return slices.ContainsFunc(c.History("busy").Runs, func(run v1alpha1.Run) bool {
			return run.Slot.After(ran) && run.Outcome == v1alpha1.OutcomeMissed && run.Cause.Reason == string(v1alpha1.ReasonBlocked)
		})
	})
	checkNoBatchWrite(c, process)
}
