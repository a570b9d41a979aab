package guard

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

const (
	day = harness.Day
	// everyDay counts from lastScheduleTime in both controllers, so a slot can be any second.
	everyDay = "@every 24h"
	// settle gives both controllers the time to do what they should not.
	settle = 3 * time.Second

	bypassesMetric  = "punctual_builtin_controller_writes_total"
	unguardedMetric = "punctual_unguarded_namespaces"
)

func TestMain(m *testing.M) { harness.Main(m) }

// startPlane returns one whose API server logs each write that the built-in controller tries.
func startPlane(t *testing.T, controllerManagerArgs ...string) *harness.Plane {
	t.Helper()
	return harness.Start(t, harness.Options{CRDs: true, BuiltIn: true, Record: true, Options: cluster.Options{
		ControllerManager: cluster.Extra{Args: controllerManagerArgs},
		APIServer:         cluster.Extra{Args: []string{"--audit-policy-file=testdata/audit-policy.yaml", "--audit-log-path=-"}},
	}})
}

// newCase writes as kubectl, so that no write of its own counts as a bypass.
func newCase(t *testing.T, plane *harness.Plane) *harness.Case {
	t.Helper()
	c := plane.Case(t)
	c.FieldManager = "kubectl-patch"
	return c
}

// newGuardedCase returns a namespace that the built-in controller is already kept out of.
func newGuardedCase(t *testing.T, plane *harness.Plane) *harness.Case {
	t.Helper()
	c := newCase(t, plane)
	takeOver(c)
	awaitGuarded(c)
	return c
}

func takeOver(c *harness.Case) { c.Label(fmt.Sprintf(`{%q:"true"}`, v1alpha1.TakeOverLabel)) }

func giveBack(c *harness.Case) { c.Label(fmt.Sprintf(`{%q:null}`, v1alpha1.TakeOverLabel)) }

func awaitGuarded(c *harness.Case) {
	c.Helper()
	check.NoError(c, c.Plane.AwaitGuarded(c.Context(), c.Namespace, cluster.BuiltInCronJobUser))
}

// govern returns once Punctual has seen the policy.
func govern(c *harness.Case, spec string) {
	c.Helper()
	c.ApplyPolicy("policy", spec)
	c.AwaitPolicyReady("policy")
}

// startManualJob returns once the CronJob lists the Job as active.
func startManualJob(c *harness.Case, cronJob string) (name string) {
	c.Helper()
	name = cronJob + "-manual"
	c.Kubectl("", "create", "job", name, "--from=cronjob/"+cronJob)
	check.Eventually(c, "the manual Job to be active", func() bool { return len(c.Get(cronJob).Status.Active) == 1 })
	return name
}

// attempt is a write that the built-in controller tried, as the audit log has it.
type attempt struct {
	Verb           string
	ObjectRef      struct{ Namespace, Resource, Name string }
	ResponseStatus struct{ Code int }
	Time           time.Time `json:"stageTimestamp"`
}

func builtInAttempts(c *harness.Case) (attempts []attempt) {
	c.Helper()
	for line := range strings.Lines(c.Plane.APIServer().Log()) {
		// The last line may be half written.
		if strings.HasPrefix(line, "{") && strings.HasSuffix(line, "\n") && strings.Contains(line, `"namespace":"`+c.Namespace+`"`) {
			var a attempt
			check.NoError(c, json.Unmarshal([]byte(line), &a))
			attempts = append(attempts, a)
		}
	}
	return attempts
}

func checkNothingIsReported(t testing.TB, punctual *harness.Controller) {
	t.Helper()
	for _, name := range []string{bypassesMetric, unguardedMetric} {
		if value := punctual.Metric(name); value != 0 {
			t.Errorf("%s is %g under a right guard", name, value)
		}
	}
}
