package conformance

import (
	"fmt"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestClusterDefaultsFillWhatIsUnsetAndLimitsBindEveryone(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.ApplyPolicy("modest", "cronJobNames: [modest], timeout: 20m")
		n.ApplyPolicy("greedy", "cronJobNames: [greedy], timeout: 9h, missedRuns: RunAll, maxActive: 5")
		n.ApplyPolicy("silent", "cronJobNames: [silent], onResume: Skip")
		n.governFleet("a-older", "defaults: {timeout: 10m}, limits: {timeout: 2h, maxActive: 2}")
		n.governFleet("b-newer", "defaults: {timeout: 30m}, limits: {timeout: 1h}")
		for _, name := range []string{"modest", "greedy", "silent"} {
			n.AwaitPolicyReady(name)
		}

		greedy := n.createOwingDays(3, slot, cronJob().named("greedy"))
		for c, want := range map[*subject]time.Duration{
			n.createOwing(slot, cronJob().named("no-policy")):                           10 * time.Minute,
			n.createOwing(slot, cronJob().named("silent")):                              10 * time.Minute,
			n.createOwing(slot, cronJob().named("modest")):                              20 * time.Minute,
			n.createOwing(slot, cronJob().named("short-template").timeout(time.Minute)): time.Minute,
			n.createOwing(slot, cronJob().named("vendors-template").timeout(day)):       time.Hour,
			n.neighbour().createOwing(slot, cronJob().timeout(day)):                     day,
			greedy: time.Hour,
		} {
			c.checkTimeout(want)
		}
		greedy.checkJobsAreFor(slot.Add(-2*day), slot.Add(-day))
	})
}

func TestClusterHolidaysAreAddedToACronJobsOwn(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		last := harness.MinutesAgo(10)
		date := func(daysAgo time.Duration) string { return last.Add(-daysAgo * day).Format(time.DateOnly) }
		n.governFleet("holidays", fmt.Sprintf("except: [{from: %q, to: %q}]", date(3), date(2)))
		n.govern(fmt.Sprintf("missedRuns: RunAll, except: [{date: %q}]", date(1)))
		n.createOwingDays(5, last, cronJob()).checkJobsAreFor(last.Add(-4*day), last)
	})
}

func TestANamespaceSelectorFollowsTheLabelsOfANamespace(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		labelled := fmt.Sprintf("namespaceSelector: {matchLabels: {stage: %s}}", n.Namespace)
		freeze := n.clusterObject(cluster.Freeze, "freeze").enforce(labelled + ", cronJobNames: [frozen]")
		n.clusterObject(cluster.ClusterPolicy, "limits").enforce(labelled + ", limits: {timeout: 1h}")
		frozen := n.create(cronJob().named("frozen").dailyAt(slot))
		frozen.await(hasLedger())
		n.createOwing(slot, cronJob().named("before")).checkTimeout(0)

		n.Label(fmt.Sprintf(`{"stage":%q}`, n.Namespace))
		frozen.await(heldBy(v1alpha1.ReasonFrozen, freeze.ref()))
		n.createOwing(slot, cronJob().named("during")).checkTimeout(time.Hour)

		n.Label(`{"stage":null}`)
		frozen.await(held(v1alpha1.ReasonFrozen), held(""))
		n.createOwing(slot, cronJob().named("after")).checkTimeout(0)
	})
}
