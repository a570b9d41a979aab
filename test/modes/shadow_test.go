package modes

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

const differsLine = "The built-in controller differs"

// shadow is a controller in shadow mode, under a Role that cannot write a CronJob or a Job.
type shadow struct {
	*harness.Case
	process *harness.Controller
}

// eachShadow runs a test with the gate on and off, and then checks what was written.
func eachShadow(t *testing.T, prepare func(*harness.Case), test func(*shadow)) {
	eachGate(t, func(t *testing.T, gate string) {
		s := &shadow{Case: caseWithRole(t, watchRules)}
		prepare(s.Case)
		s.process = start(s.Case, "--mode=shadow", gate, "-v=2")
		s.awaitFirstLook()
		test(s)
		check.NoError(s, s.process.Stop())
		s.checkOnlyItsOwnWasWritten()
	})
}

func (s *shadow) awaitFirstLook() {
	s.process.AwaitLog("Comparing with the built-in controller")
	// A Job that comes before a CronJob's first look would get no verdict.
	time.Sleep(2 * time.Second)
}

func (s *shadow) checkOnlyItsOwnWasWritten() {
	for _, request := range s.process.Requests(proxy.Writes) {
		// A review asks what the role allows, and stores nothing.
		if request.Resource != "leases" && request.Resource != "selfsubjectaccessreviews" && !strings.HasPrefix(request.Path, "/apis/punctual.dev/") {
			s.Errorf("the shadow tried to %s %s", request.Method, request.Path)
		}
	}
	leases, err := s.Plane.Client.CoordinationV1().Leases(s.Namespace).List(s.Context(), metav1.ListOptions{})
	check.NoError(s, err)
	if len(leases.Items) != 1 || leases.Items[0].Name != "punctual-shadow" {
		s.Errorf("the Leases are %v", leases.Items)
	}
}

func (s *shadow) logged(text string) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(s.process.Log())), func(line string) bool { return !strings.Contains(line, text) })
}

// verdicts returns the counters that are not zero, by their labels. Agreements have none.
func (s *shadow) verdicts() map[string]int {
	found := map[string]int{}
	for line := range strings.Lines(s.process.MetricsPage()) {
		series, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch name, labels, _ := strings.Cut(strings.TrimSuffix(series, "}"), "{"); name {
		case "punctual_leader", "punctual_runs_total", "punctual_builtin_controller_writes_total":
			s.Fatalf("a shadow serves %s", line)
		case "punctual_shadow_agreements_total", "punctual_shadow_differences_total":
			if value != "0" {
				count, err := strconv.Atoi(value)
				check.NoError(s, err)
				found[labels] = count
			}
		}
	}
	return found
}

// expect waits until every run has a verdict, and then compares them.
func (s *shadow) expect(want func() map[string]int) {
	check.Eventually(s, "a verdict on every run", func() bool {
		total := 0
		for _, count := range s.verdicts() {
			total += count
		}
		return total >= len(s.Runs())
	})
	if got, want := s.verdicts(), want(); !maps.Equal(got, want) {
		s.Errorf("the verdicts are %v, want %v", got, want)
	}
}

func (s *shadow) runsOf(name string) (count int) {
	for _, run := range s.Runs() {
		if run.CronJob == name {
			count++
		}
	}
	return count
}

func (s *shadow) setSuspend(suspend bool, names ...string) {
	for _, name := range names {
		s.Patch(name, fmt.Sprintf(`{"spec":{"suspend":%t}}`, suspend))
	}
}

func TestAShadowFindsNoDifferenceInOrdinaryCronJobs(t *testing.T) {
	ordinary := map[string]harness.Edit{
		"plain":    func(*batchv1.CronJob) {},
		"interval": func(cronJob *batchv1.CronJob) { cronJob.Spec.Schedule = "@every 1m" },
		"zoned":    func(cronJob *batchv1.CronJob) { cronJob.Spec.TimeZone = new("Asia/Kathmandu") },
		"deadline": func(cronJob *batchv1.CronJob) { cronJob.Spec.StartingDeadlineSeconds = new(int64(55)) },
		"fleeting": harness.Keeps(0),
		"replace": func(cronJob *batchv1.CronJob) {
			harness.Pods(kubelet.KeepRunning)(cronJob)
			cronJob.Spec.ConcurrencyPolicy = batchv1.ReplaceConcurrent
		},
		"forbid": func(cronJob *batchv1.CronJob) {
			cronJob.Spec.JobTemplate.Spec.Template.Annotations = kubelet.Script(kubelet.Succeed, 62*time.Second)
			cronJob.Spec.ConcurrencyPolicy = batchv1.ForbidConcurrent
		},
	}
	names := slices.Collect(maps.Keys(ordinary))
	eachShadow(t, func(c *harness.Case) {
		for name, edit := range ordinary {
			create(c, name, "* * * * *", harness.Suspended, edit)
		}
	}, func(s *shadow) {
		s.setSuspend(false, names...)
		check.Eventually(s, "two runs of each", func() bool { return !slices.ContainsFunc(names, func(name string) bool { return s.runsOf(name) < 2 }) })
		s.setSuspend(true, names...)
		s.expect(func() map[string]int { return map[string]int{"": len(s.Runs())} })
		if lines := s.logged(differsLine); len(lines) > 0 {
			s.Errorf("the log has %q", lines)
		}
	})
}

func TestAShadowReportsAnEditThatTheBuiltInControllerFiresForThePast(t *testing.T) {
	past := time.Now().UTC().Add(-time.Hour).Truncate(time.Minute)
	ran := past.Add(-time.Hour)
	eachShadow(t, func(c *harness.Case) {
		create(c, "report", harness.DailyAt(ran))
		c.SetLastSchedule("report", ran)
	}, func(s *shadow) {
		s.Patch("report", fmt.Sprintf(`{"spec":{"schedule":%q}}`, harness.DailyAt(past)))
		// The built-in controller acts on the edit when it next looks at the CronJob.
		s.Patch("report", `{"metadata":{"labels":{"team":"shop"}}}`)
		check.Eventually(s, "the Job", func() bool { return len(s.Runs()) == 1 })
		s.expect(func() map[string]int { return map[string]int{`kind="WouldNotStart",reason="ScheduleChanged"`: 1} })

		check.Eventually(s, "the totals", func() bool { return len(s.logged("agreements=0 differences=1")) == 1 })
		want := fmt.Sprintf(`cronJob="%s/report" slot=%q job="report-%d" kind="WouldNotStart" reason="ScheduleChanged"`, s.Namespace, past.Format(time.RFC3339), past.Unix()/60)
		if lines := s.logged(differsLine); len(lines) != 1 || !strings.Contains(lines[0], want) {
			s.Errorf("the log has %q, want one line with %s", lines, want)
		}
	})
}

func TestAShadowReportsPoliciesAndManualJobs(t *testing.T) {
	eachShadow(t, func(c *harness.Case) {
		create(c, "frozen", "* * * * *", harness.Suspended)
		c.ApplyPolicy("freeze", `cronJobNames: [frozen], notBefore: "2999-01-01T00:00:00Z"`)
		create(c, "busy", "* * * * *", harness.Suspended, harness.Pods(kubelet.KeepRunning), harness.Concurrency(batchv1.ForbidConcurrent))
		c.CreateJob(harness.ManualJob(c.Get("busy"), "by-hand"))
	}, func(s *shadow) {
		s.setSuspend(false, "frozen", "busy")
		check.Eventually(s, "a run of each", func() bool { return s.runsOf("frozen") > 0 && s.runsOf("busy") > 0 })
		s.expect(func() map[string]int {
			return map[string]int{`kind="WouldNotStart",reason="Policy"`: s.runsOf("frozen"), `kind="WouldWait",reason="Blocked"`: 1}
		})

		policy, err := s.Plane.Policy(s.Context(), s.Namespace, "freeze")
		check.NoError(s, err)
		if !meta.IsStatusConditionFalse(policy.Status.Conditions, v1alpha1.ConditionInEffect) {
			s.Errorf("a policy that stops no run has the conditions %+v", policy.Status.Conditions)
		}
		if metav1.HasAnnotation(s.Get("busy").ObjectMeta, v1alpha1.LedgerAnnotation) {
			s.Error("a ledger was stored")
		}
	})
}
