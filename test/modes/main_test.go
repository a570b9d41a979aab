package modes

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func TestMain(m *testing.M) { harness.Main(m) }

var plane = harness.Share(harness.Options{CRDs: true, BuiltIn: true, Record: true})

// The rules of a Role, in YAML.
const (
	readRules = `
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get, list, watch]}
- {apiGroups: [punctual.dev], resources: [cronjobpolicies], verbs: [list, watch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}`

	alongsideRules = readRules + `
- {apiGroups: [batch], resources: [cronjobs/status], verbs: [patch]}
- {apiGroups: [batch], resources: [cronjobs/finalizers], verbs: [update]}
- {apiGroups: [batch], resources: [jobs], verbs: [create, delete, patch]}
- {apiGroups: [punctual.dev], resources: [cronjobpolicies/status], verbs: [patch]}
- {apiGroups: [punctual.dev], resources: [cronjobhistories], verbs: [get, list, create, update, delete]}
- {apiGroups: [""], resources: [events], verbs: [create]}`
)

// caseWithRole returns a namespace in which Punctual has these rights, and no others.
func caseWithRole(t *testing.T, rules string) *harness.Case {
	t.Helper()
	c := plane.Case(t)
	c.DeleteCronJobsAtEnd()
	c.Grant(harness.ServiceAccountUser(c.Namespace, cluster.PunctualServiceAccount), rules)
	return c
}

// start runs Punctual for the namespace, under its Role.
func start(c *harness.Case, args ...string) *harness.Controller {
	c.Helper()
	return c.StartBehindProxy(c.Namespace, append([]string{"--namespace=" + c.Namespace}, args...)...)
}

// create makes a CronJob whose Pods succeed after a second.
func create(c *harness.Case, name, schedule string, edits ...harness.Edit) {
	c.Helper()
	takesASecond := func(cronJob *batchv1.CronJob) {
		cronJob.Spec.JobTemplate.Spec.Template.Annotations = kubelet.Script(kubelet.Succeed, time.Second)
	}
	c.Create(name, schedule, append([]harness.Edit{takesASecond}, edits...)...)
}

// eachGate runs a test with the gate on, and in the slow tier with it off.
func eachGate(t *testing.T, test func(t *testing.T, gate string)) {
	t.Parallel()
	t.Run("gate on", func(t *testing.T) {
		harness.Quick(t)
		test(t, harness.GateOn)
	})
	t.Run("gate off", func(t *testing.T) {
		harness.Slow(t)
		test(t, harness.GateOff)
	})
}
