package conformance

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestPolicySelectorChoosesByLabelInItsOwnNamespace(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.ApplyPolicy("data", `scheduledTimeEnv: DATA, selector: {matchLabels: {team: data}, matchExpressions: [{key: tier, operator: NotIn, values: [test]}]}`)
		n.AwaitPolicyReady("data")
		chosen := n.createOwing(slot, cronJob().named("chosen").withLabel("team", "data"))
		for _, c := range []*subject{
			n.createOwing(slot, cronJob().named("other-team").withLabel("team", "web")),
			n.createOwing(slot, cronJob().named("other-tier").withLabel("team", "data").withLabel("tier", "test")),
			n.neighbour().createOwing(slot, cronJob().withLabel("team", "data")),
		} {
			checkGovernor(t, c.awaitJob(1))
		}
		checkGovernor(t, chosen.awaitJob(1), "DATA")
	})
}

func TestPolicyByNameBeatsTheOldestSelectorAndTheLoserIsNamed(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.ApplyPolicy("older", "selector: {}, scheduledTimeEnv: OLDER")
		time.Sleep(time.Second) // creation times are whole seconds
		n.ApplyPolicy("newer", "selector: {}, scheduledTimeEnv: NEWER")
		n.ApplyPolicy("by-name", "cronJobNames: [named], scheduledTimeEnv: NAMED")
		n.AwaitPolicyReady("by-name")

		named, other := n.createOwing(slot, cronJob().named("named")), n.createOwing(slot, cronJob().named("other"))
		checkGovernor(t, named.awaitJob(1), "NAMED")
		checkGovernor(t, other.awaitJob(1), "OLDER")
		named.awaitWarning("PolicyConflict", "the policy older is not used, because it cannot go with the policy by-name")
		other.awaitWarning("PolicyConflict", "the policy newer is not used, because it cannot go with the policy older")
	})
}

func TestASecondPolicyAddsToTheFirstAndLeavesItsCalendar(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.ApplyPolicy("payroll", fmt.Sprintf("selector: {}, missedRuns: RunAll, except: [{date: %q}]", slot.Format(time.DateOnly)))
		n.AwaitPolicyReady("payroll")
		n.govern("scheduledTimeEnv: SLOT")
		c := n.createOwingDays(3, slot, cronJob().withLabel(v1alpha1.PolicyLabel, "payroll"))

		c.checkJobsAreFor(slot.Add(-2*day), slot.Add(-day))
		checkGovernor(t, c.awaitJob(1), "SLOT")
	})
}

func TestPolicyRequiredLabelHoldsACronJobUntilOneSelectsIt(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		c := n.createOwing(slot, cronJob().withLabel(v1alpha1.PolicyLabel, v1alpha1.PolicyRequired))
		c.awaitWarning("PolicyRequired", v1alpha1.PolicyLabel)
		c.checkNoJobStarts()

		n.govern("scheduledTimeEnv: SLOT")
		checkGovernor(t, c.await(createdJobFor(slot)).job, "SLOT")
	})
}

func TestPolicyScheduledTimeEnvReachesEveryContainer(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10).In(time.FixedZone("", 5*3600+45*60))
		n.govern("scheduledTimeEnv: SLOT")
		c := n.createOwing(slot, cronJob().zone("Asia/Kathmandu").template(func(job *batchv1.JobTemplateSpec) {
			job.Spec.Template.Spec.InitContainers = []corev1.Container{{Name: "fetch", Image: "example.invalid/fetch:1"}}
		}))
		pod, want := c.awaitJob(1).Spec.Template.Spec, corev1.EnvVar{Name: "SLOT", Value: slot.Format(time.RFC3339)}
		for _, container := range []corev1.Container{pod.InitContainers[0], pod.Containers[0]} {
			if !slices.Contains(container.Env, want) {
				t.Errorf("container %s has %v, want %v", container.Name, container.Env, want)
			}
		}
	})
}

func TestPolicyCRDComesAndGoesWithoutARestart(t *testing.T) {
	forEachDriver(t, func(t *testing.T, d driver) {
		p := harness.Start(t, harness.Options{Options: harness.Bare})
		n, slot := newNamespace(p.Case(t), d), harness.MinutesAgo(10)
		before := n.createOwing(slot, cronJob().named("before"))
		n.StartController(d.flag, harness.NoElection)
		checkGovernor(t, before.awaitJob(1))

		for _, round := range []string{"first", "second"} {
			check.NoError(t, p.InstallPolicyCRD(t.Context()))
			check.NoError(t, p.ApplyPolicy(t.Context(), n.Namespace, round, "selector: {}, scheduledTimeEnv: SLOT"))
			n.AwaitPolicyReady(round)
			during := n.createOwing(slot, cronJob().named("during-"+round).withLabel(v1alpha1.PolicyLabel, v1alpha1.PolicyRequired))
			checkGovernor(t, during.awaitJob(1), "SLOT")

			check.NoError(t, p.RemovePolicyCRD(t.Context()))
			during.await(createdAnyJob(), held(v1alpha1.ReasonPolicyRequired))
			checkGovernor(t, n.createOwing(slot, cronJob().named("after-"+round)).awaitJob(1))
		}
	})
}
