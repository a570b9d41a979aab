package modes

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// govern applies a cluster policy or a freeze, called NAMESPACE-NAME, that selects only this namespace.
func govern(c *harness.Case, kind cluster.Kind, name, settings string) {
	c.Helper()
	name = c.Namespace + "-" + name
	spec := fmt.Sprintf("namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %s}}, %s", c.Namespace, settings)
	check.NoError(c, c.Plane.ApplyClusterObject(c.Context(), kind, name, spec))
	c.Cleanup(func() { check.NoError(c, c.Plane.DeleteClusterObject(context.Background(), kind, name)) })
}

func TestWithOnlyARoleTheClustersKindsAreOffAndTheLogSaysSo(t *testing.T) {
	harness.Quick(t)
	c := caseWithRole(t, alongsideRules)
	govern(c, cluster.Freeze, "freeze", "")
	govern(c, cluster.ClusterPolicy, "limits", "limits: {timeout: 1h}")
	r := start(c, harness.Alongside)
	_, owe := createDaily(c, "report", harness.TakenOver)
	owe()
	check.Eventually(c, "the Job", func() bool { return len(c.ListJobs()) > 0 })
	if limit := c.ListJobs()[0].Spec.ActiveDeadlineSeconds; limit != nil {
		t.Errorf("the Job has a time limit of %d s", *limit)
	}
	const line = "ClusterCronJobPolicies and CronJobFreezes are off"
	if count := strings.Count(r.Log(), line); count != 1 {
		t.Errorf("the log says %q %d times", line, count)
	}
}

func TestAShadowReportsFreezesHolidaysAndSharedLimits(t *testing.T) {
	harness.Quick(t)
	// The cluster's kinds need the whole cluster's role, with which a shadow would write the status of other tests' policies.
	c := harness.Start(t, harness.Options{CRDs: true, BuiltIn: true, Record: true}).Case(t)
	today := time.Now().UTC()
	govern(c, cluster.Freeze, "freeze", "cronJobNames: [frozen]")
	govern(c, cluster.ClusterPolicy, "holiday", fmt.Sprintf("selector: {matchLabels: {name: closed}}, except: [{from: %q, to: %q}]",
		today.AddDate(0, 0, -1).Format(time.DateOnly), today.AddDate(0, 0, 1).Format(time.DateOnly)))
	govern(c, cluster.ClusterPolicy, "limit", "selector: {matchExpressions: [{key: name, operator: In, values: [first, second]}]}, maxActiveTotal: 1")
	names := []string{"free", "frozen", "closed", "first", "second"}
	for _, name := range names {
		create(c, name, "* * * * *", harness.Suspended, harness.Pods(kubelet.KeepRunning), func(cronJob *batchv1.CronJob) {
			cronJob.Labels = map[string]string{"name": name}
		})
	}
	s := &shadow{c, c.StartController("--mode=shadow", harness.NoElection, "-v=2")}
	s.awaitFirstLook()

	s.setSuspend(false, "free", "frozen", "closed", "first")
	check.Eventually(s, "the Job that fills the limit", func() bool { return s.runsOf("first") > 0 })
	// Creation times are whole seconds, and say which Job came first.
	time.Sleep(time.Second)
	s.setSuspend(false, "second")
	check.Eventually(s, "a run of each", func() bool { return !slices.ContainsFunc(names, func(name string) bool { return s.runsOf(name) == 0 }) })
	s.setSuspend(true, names...)
	s.expect(func() map[string]int {
		return map[string]int{
			"":                                     s.runsOf("free") + 1,
			`kind="WouldNotStart",reason="Policy"`: s.runsOf("closed"),
			`kind="WouldWait",reason="Policy"`:     s.runsOf("frozen") + s.runsOf("first") + s.runsOf("second") - 1,
		}
	})
	for _, want := range []string{
		"CronJobFreeze/%s-freeze holds it", "ClusterCronJobPolicy/%s-holiday leaves it out", "the maxActiveTotal of ClusterCronJobPolicy/%s-limit was reached",
	} {
		if line := fmt.Sprintf(want, c.Namespace); len(s.logged(line)) == 0 {
			t.Errorf("the log does not say %q", line)
		}
	}
}
