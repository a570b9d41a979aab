package guard

import (
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// oweDays makes a daily CronJob that owes so many slots, and returns the last.
// Left to itself, the built-in controller would start that one at once, and no other.
func oweDays(c *harness.Case, days int, edits ...harness.Edit) time.Time {
	last := harness.MinutesAgo(60)
	oweDaysUpTo(c, days, last, edits...)
	return last
}

func oweDaysUpTo(c *harness.Case, days int, last time.Time, edits ...harness.Edit) {
	c.Create(report, harness.DailyAt(last), edits...)
	c.OweFrom(report, last.AddDate(0, 0, 1-days))
}

func skipMissedRuns(c *harness.Case) {
	govern(c, "cronJobNames: [report], missedRuns: Skip")
	oweDays(c, 2)
	awaitReason(c, v1alpha1.ReasonSkipped)
	awaitRefusedCreate(c)
	checkRunsAre(c)
}

func catchUp(c *harness.Case) {
	govern(c, "selector: {}, missedRuns: RunAll, maxCatchUp: 2")
	last := oweDays(c, 5)
	checkRunsAre(c, last.Add(-day), last)
}

func skipOnResume(c *harness.Case) {
	govern(c, "selector: {}, onResume: Skip")
	oweWhileSuspended(c)
	awaitRefusedCreate(c)
	checkRunsAre(c)
}

func skipWhenBlocked(c *harness.Case) {
	govern(c, "selector: {}, whenBlocked: Skip")
	_, manual := oweBehindAManualJob(c)
	awaitReason(c, v1alpha1.ReasonBlocked)
	c.EndPodsOf(manual, kubelet.Succeed)
	awaitRefusedCreate(c)
	checkRunsAre(c)
}

func capActiveJobs(c *harness.Case) {
	govern(c, "selector: {}, missedRuns: RunAll, maxActive: 2")
	last := oweDays(c, 3, harness.Pods(kubelet.KeepRunning))
	awaitReason(c, v1alpha1.ReasonBlocked)
	awaitRefusedCreate(c)
	checkRunsAre(c, last.Add(-2*day), last.Add(-day))
}

func replaceAfterTermination(c *harness.Case) {
	govern(c, "selector: {}, replace: AfterTermination")
	// A Pod on a node stays, when deleted, until its kubelet says that it has stopped.
	onANode := func(cronJob *batchv1.CronJob) { cronJob.Spec.JobTemplate.Spec.Template.Spec.NodeName = "slow" }
	c.Create(report, "@every 15s", harness.Concurrency(batchv1.ReplaceConcurrent), harness.Pods(kubelet.KeepRunning), onANode)
	client := c.Plane.Client.CoreV1().Pods(c.Namespace)
	var old corev1.Pod
	check.Eventually(c, "the first Pod to be terminating", func() bool {
		list, err := client.List(c.Context(), metav1.ListOptions{})
		check.NoError(c, err)
		if len(list.Items) > 0 {
			old = list.Items[0]
		}
		return old.DeletionTimestamp != nil
	})
	checkRunsAre(c, c.Runs()[0].Slot)

	check.NoError(c, kubelet.EndPod(c.Context(), c.Plane.Client, c.Namespace, old.Name, kubelet.Fail))
	check.NoError(c, client.DeleteCollection(c.Context(), *metav1.NewDeleteOptions(0), metav1.ListOptions{FieldSelector: "metadata.name=" + old.Name}))
	c.AwaitRuns(2)
}

func ignoreAManualJob(c *harness.Case) {
	govern(c, "selector: {}, manualJobs: Ignore")
	slot, _ := oweBehindAManualJob(c)
	checkRunsAre(c, slot)
}

func spreadAStart(c *harness.Case) {
	govern(c, "selector: {}, spread: 24h")
	hash := fnv.New64a()
	hash.Write([]byte(c.Namespace + "/" + report))
	due := harness.ThisSecond().Add(20 * time.Second)
	slot := due.Add(-time.Duration(hash.Sum64()%uint64(day/time.Second)) * time.Second)
	c.Create(report, everyDay)
	c.OweFrom(report, slot)
	checkRunsAre(c, slot)
	if started := c.Runs()[0].Stored; started.Before(due) {
		c.Errorf("the Job started at %s, before %s", started, due)
	}
}

func addSlots(c *harness.Case) {
	last := harness.MinutesAgo(60)
	extra := last.Add(10 * time.Minute)
	govern(c, fmt.Sprintf("selector: {}, missedRuns: RunAll, alsoAt: [%q]", harness.DailyAt(extra)))
	oweDaysUpTo(c, 1, last)
	checkRunsAre(c, extra.Add(-day), last, extra)
}

func keepMonthEnds(c *harness.Case) {
	const days = 62
	govern(c, "selector: {}, missedRuns: RunAll, onlyOn: [L]")
	last := oweDays(c, days)
	var want []time.Time
	for slot := last.AddDate(0, 0, 1-days); !slot.After(last); slot = slot.Add(day) {
		if slot.Add(day).Day() == 1 {
			want = append(want, slot)
		}
	}
	checkRunsAre(c, want...)
}

func dropToday(c *harness.Case) {
	last := harness.MinutesAgo(60)
	govern(c, fmt.Sprintf("selector: {}, except: [{date: %q}]", last.Format(time.DateOnly)))
	oweDaysUpTo(c, 2, last)
	awaitRefusedCreate(c)
	checkRunsAre(c, last.Add(-day))
}

func keepARange(c *harness.Case) {
	last := harness.MinutesAgo(60)
	from, to := last.Add(-2*day), last.Add(-day)
	govern(c, fmt.Sprintf("selector: {}, missedRuns: RunAll, notBefore: %q, notAfter: %q", from.Format(time.RFC3339), to.Format(time.RFC3339)))
	oweDaysUpTo(c, 5, last)
	awaitRefusedCreate(c)
	checkRunsAre(c, from, to)
}

func stopFailing(c *harness.Case) {
	govern(c, "selector: {}, missedRuns: RunAll, stopAfterFailures: 2")
	last := oweDays(c, 3, harness.Concurrency(batchv1.ForbidConcurrent), harness.Pods(kubelet.Fail))
	c.AwaitWarning("TooManyFailures")
	awaitRefusedCreate(c)
	checkRunsAre(c, last.Add(-2*day), last.Add(-day))
}

func passTheSlot(c *harness.Case) {
	govern(c, "selector: {}, scheduledTimeEnv: SLOT")
	slot := oweDays(c, 1)
	checkRunsAre(c, slot)
	want := []corev1.EnvVar{{Name: "SLOT", Value: slot.Format(time.RFC3339)}}
	if env := c.ListJobs()[0].Spec.Template.Spec.Containers[0].Env; !slices.Equal(env, want) {
		c.Errorf("the environment is %v, want %v", env, want)
	}
}
