package conformance

import (
	"fmt"
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

func TestTwelveBackupsTakeTurnsThreeAtATimeByPriorityAndThenLongestWait(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		n.ApplyPolicy("backups", "selector: {}, maxActiveTotal: 3")
		n.governFleet("urgent", `selector: {matchLabels: {urgent: "true"}}, defaults: {priority: 10}`)
		n.AwaitPolicyReady("backups")

		// The line is in the order of their turns: three that run, the urgent one, and the rest by age.
		line := make([]*subject, 12)
		backup := func(i int) cronJobBuilder { return cronJob().named(fmt.Sprint("backup-", len(line)-i)) }
		for i := range 3 {
			line[i] = n.createOwing(harness.MinutesAgo(10), backup(i))
		}
		for _, c := range line[:3] {
			c.awaitJob(1)
		}
		// Neither their names nor the order of their creation give the right order.
		for i := 11; i > 3; i-- {
			line[i] = n.createOwing(harness.MinutesAgo(time.Duration(100-5*i)), backup(i))
		}
		line[3] = n.createOwing(harness.MinutesAgo(10), backup(3).withLabel("urgent", "true"))
		for _, c := range line[3:] {
			c.await(heldBy(v1alpha1.ReasonBlocked, "CronJobPolicy/backups"))
		}
		line[3].await(normal("JobAlreadyActive", "maxActiveTotal of CronJobPolicy/backups"))

		// No Job ends until the right ones have taken the free places, so a wrong one would stop the line.
		next := 3
		for _, ending := range slices.Concat([][]*subject{line[:1]}, slices.Collect(slices.Chunk(line[1:9], 3))) {
			for _, c := range ending {
				n.endJob(c.awaitJob(1), kubelet.Succeed)
			}
			for range ending {
				line[next].awaitJob(1)
				next++
			}
		}
		for _, c := range line {
			c.checkCount(createdAnyJob(), 1)
		}
		checkMostUnfinished(3, n)
	})
}

func TestAClusterWideLimitCountsAcrossNamespacesUntilItIsRaisedOrDeleted(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		other := n.neighbour()
		limit := n.clusterObject(cluster.ClusterPolicy, "limit").enforce(within(n, other) + "maxActiveTotal: 1")
		first := n.createOwing(harness.MinutesAgo(10), cronJob().named("first"))
		job := first.awaitJob(1)
		second := other.createOwing(harness.MinutesAgo(30), cronJob().named("second"))
		third := n.createOwing(harness.MinutesAgo(20), cronJob().named("third"))
		fourth := other.createOwing(harness.MinutesAgo(10), cronJob().named("fourth"))
		for _, c := range []*subject{second, third, fourth} {
			c.await(heldBy(v1alpha1.ReasonBlocked, limit.ref()))
		}

		n.endJob(job, kubelet.Fail)
		first.await(ended(job))
		second.awaitJob(1)
		n.letControllerAct()
		checkMostUnfinished(1, n, other)

		limit.edit(`{"maxActiveTotal":2}`)
		third.awaitJob(1)
		fourth.checkNoJobStarts()

		limit.delete()
		fourth.awaitJob(1)
	})
}

func TestASlotThatWaitsForItsTeamsLimitLeavesTheDatabasesToOthers(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.governFleet("db", "selector: {matchLabels: {uses: db}}, maxActiveTotal: 1")
		team := n.governFleet("team-a", "selector: {matchLabels: {team: a}}, maxActiveTotal: 2")
		for _, name := range []string{"first", "second"} {
			n.createOwing(slot, cronJob().named(name).withLabel("team", "a")).awaitJob(1)
		}
		n.createOwing(slot, cronJob().named("waits").withLabel("team", "a").withLabel("uses", "db")).await(heldBy(v1alpha1.ReasonBlocked, team.ref()))
		n.createOwing(slot, cronJob().named("team-b").withLabel("uses", "db")).await(createdJobFor(slot))
	})
}

func TestTheClustersTimeLimitTakesItsPlaceFromASuspendedJob(t *testing.T) {
	onEachDriver(t, func(_ *testing.T, n *namespace) {
		slot := harness.MinutesAgo(10)
		n.governFleet("one", "maxActiveTotal: 1, limits: {timeout: 10s}")
		queued := n.createOwing(slot, cronJob().named("queued").template(func(job *batchv1.JobTemplateSpec) { job.Spec.Suspend = new(true) }))
		job := queued.awaitJob(1)
		next := n.createOwing(slot, cronJob().named("next"))

		queued.await(ledgerWith("the failure", func(l v1alpha1.Ledger) bool { return l.LastFailure.Job == job.Name }), deleted(job))
		next.await(createdJobFor(slot))
	})
}
