package conformance

import (
	"fmt"
	"hash/fnv"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestAFreezeBeatsAPolicySurvivesAnApplyAndEndsAtUntil(t *testing.T) {
	const manifest = `
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: %q
  suspend: false
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: "example.invalid/report:2"}]}}}}
`
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.govern("missedRuns: RunAll, priority: 1000")
		freeze := n.freeze("reason: Database upgrade")
		c := n.createOwingDays(2, slot, cronJob())
		frozen := ledgerWith("the freeze and its reason", func(l v1alpha1.Ledger) bool {
			return l.Hold == v1alpha1.Hold{Reason: v1alpha1.ReasonFrozen, From: l.Freeze.From, By: freeze.ref(), Note: "Database upgrade"}
		})
		if seen := c.await(frozen); seen.cronJob.Generation != c.Generation {
			t.Errorf("the freeze changed the spec: %+v", seen.cronJob.Spec)
		}

		n.Kubectl(fmt.Sprintf(manifest, c.Spec.Schedule), "apply", "--server-side", "--force-conflicts", "--filename=-")
		c.checkNoJobStarts()
		// This wipes the ledger, as `kubectl replace` does.
		c.patch(`{"metadata":{"annotations":null}}`)
		c.checkNoJobStarts()

		until := harness.ThisSecond().Add(3 * time.Second)
		freeze.edit(fmt.Sprintf(`{"until":%q}`, until.Format(time.RFC3339)))
		c.checkJobsAreFor(slot.Add(-day), slot)
		if created := c.awaitJob(1).CreationTimestamp; created.Time.Before(until) {
			t.Errorf("a Job started at %s, in a freeze until %s", created, until)
		}
	})
}

func TestTheStartsThatAFreezeOwesAreSpreadOverResumeOver(t *testing.T) {
	const resumeOver = 24 * time.Second
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.ApplyPolicy("skips", "cronJobNames: [skips], onResume: Skip")
		freeze := n.freeze("resumeOver: " + resumeOver.String())
		n.AwaitPolicyReady("skips")
		// Names are chosen for their offsets: one at once, one half way and one near the end.
		owing := map[time.Duration]*subject{}
		for _, offset := range []time.Duration{0, resumeOver / 2, resumeOver - time.Second} {
			owing[offset] = n.createOwing(slot, cronJob().named(n.nameWithOffset(offset, resumeOver)))
		}
		// Its slot must come in the freeze.
		skips := n.create(cronJob().named("skips").every(time.Hour))
		skipped := harness.ThisSecond().Add(2 * time.Second)
		skips.await(held(v1alpha1.ReasonFrozen))
		skips.setLastSchedule(skipped.Add(-time.Hour))
		time.Sleep(time.Until(skipped.Add(time.Second)))
		for _, c := range n.subjects {
			c.await(held(v1alpha1.ReasonFrozen))
		}

		until := harness.ThisSecond()
		freeze.edit(fmt.Sprintf(`{"until":%q}`, until.Format(time.RFC3339)))
		for offset, c := range owing {
			if created := c.await(createdJobFor(slot)).job.CreationTimestamp; created.Sub(until) < offset {
				t.Errorf("%s started %s after the freeze, want %s", c.Name, created.Sub(until), offset)
			}
		}
		skips.await(missed(v1alpha1.ReasonFrozen, 1, skipped))
		skips.checkCount(createdAnyJob(), 0)
	})
}

func TestADeletedFreezeStillSpreadsItsStarts(t *testing.T) {
	const resumeOver, offset = 10 * time.Minute, 15 * time.Second
	onEachDriver(t, func(t *testing.T, n *namespace) {
		slot, freeze := harness.MinutesAgo(10), n.freeze("resumeOver: "+resumeOver.String())
		soon := n.createOwing(slot, cronJob().named(n.nameWithOffset(offset, resumeOver)))
		late := n.createOwing(slot, cronJob().named(n.nameWithOffset(resumeOver-time.Second, resumeOver)))
		for _, c := range n.subjects {
			c.await(held(v1alpha1.ReasonFrozen))
		}

		deleted := harness.ThisSecond()
		freeze.delete()
		if created := soon.await(createdJobFor(slot)).job.CreationTimestamp; created.Sub(deleted) < offset {
			t.Errorf("it started %s after the deletion, want %s", created.Sub(deleted), offset)
		}
		late.checkCount(createdAnyJob(), 0)
	})
}

func TestTheSlotsOfAnOutageAreNotBlamedOnAFreezeOrASuspension(t *testing.T) {
	withOutages(t, func(_ *testing.T, n *namespace, ctl *controller) {
		// A controller for one namespace would not read freezes.
		ctl.args = []string{"--namespace=", "--cronjob-selector=case=" + n.Namespace}
		frozen := n.create(cronJob().named("frozen").withLabel("case", n.Namespace).every(beat))
		resumed := n.create(cronJob().named("resumed").withLabel("case", n.Namespace).every(beat).suspended())
		ctl.start()
		frozen.await(hasLedger())
		resumed.await(held(v1alpha1.ReasonSuspended))

		ctl.stop()
		resumed.patch(`{"spec":{"suspend":false}}`)
		time.Sleep(2*beat + 2*time.Second)
		n.clusterObject(cluster.Freeze, "freeze").apply(within(n) + "cronJobNames: [frozen]")
		ctl.start()
		for _, c := range n.subjects {
			c.awaitWarning("MissSchedule", "(Superseded)")
		}
	})
}

// nameWithOffset returns a name that a spread delays by this long.
func (n *namespace) nameWithOffset(offset, spread time.Duration) string {
	for i := 0; ; i++ {
		if name := fmt.Sprint("report-", i); n.offsetOf(name, spread) == offset {
			return name
		}
	}
}

// offsetOf follows docs/policies.md, and shares no code with the controller.
func (n *namespace) offsetOf(name string, spread time.Duration) time.Duration {
	hash := fnv.New64a()
	hash.Write([]byte(n.Namespace + "/" + name))
	return time.Duration(hash.Sum64()%uint64(spread/time.Second)) * time.Second
}

func TestAFreezeBeginsAtFromAndEndsWhenItIsDeleted(t *testing.T) {
	onEachDriver(t, func(t *testing.T, n *namespace) {
		freeze := n.freeze(`from: "2999-01-01T00:00:00Z"`)
		c := n.create(cronJob().every(beat))
		c.awaitJob(1)

		// A sweep may need 10 s to hear of the edit.
		from := harness.ThisSecond().Add(beat)
		freeze.edit(fmt.Sprintf(`{"from":%q}`, from.Format(time.RFC3339)))
		c.await(heldBy(v1alpha1.ReasonFrozen, freeze.ref()))
		if time.Now().Before(from) {
			t.Errorf("it was frozen before %s", from)
		}
		time.Sleep(time.Until(from.Add(beat)))
		n.letControllerAct()
		c.checkCount(createdJobAfter(from), 0)

		freeze.delete()
		c.await(createdJobAfter(from))
	})
}
