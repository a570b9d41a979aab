package node

import (
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/test/internal/check"
)

const tickInterval = 10 * time.Second

// TestTheInstallGuideOnAManagedCluster runs the commands of docs/install.md, and never turns the built-in controller off.
func TestTheInstallGuideOnAManagedCluster(t *testing.T) {
	onNode(t, func(s *nodeCase) {
		s.scheduleScript("report", "* * * * *", "echo The report is ready")
		slack := s.startReceiver()
		page := s.openGuide("install.md", "2. ", strings.NewReplacer(
			"billing", "team", "$REPOSITORY", "mine.invalid/ops/punctual", "$TAG", "v1", "https://hooks.slack.com", slack.url,
		))
		s.watchInShadowMode(page, slack)

		s.Log("Take a namespace over")
		page.run("mode=alongside")
		replicas := s.rollOut("punctual", "punctual")
		leader := s.leads("punctual", "punctual", "alongside")
		check.NoError(s, s.Plane.ApplyPolicy(s.Context(), "team", "tick", "cronJobNames: [tick], missedRuns: RunAll, scheduledTimeEnv: SLOT"))
		s.scheduleScript("tick", "@every "+tickInterval.String(), "echo $SLOT")
		s.scheduleScript("export", "@every 15s", "echo The disk is full; exit 3")
		check.Contains(s, page.run("take-over"), "report", "tick", "export")
		reportsByBuiltIn := len(s.jobs("report", byBuiltIn))

		s.awaitEnd("tick", byPunctual, 0, batchv1.JobComplete)
		failed := s.awaitEnd("export", byPunctual, 0, batchv1.JobFailed)
		check.Contains(s, s.logOf(failed), "The disk is full")
		if code := s.do("kubectl -n team get pods -l job-name=" + failed + " -o jsonpath={..terminated.exitCode}"); code != "3" {
			s.Errorf("%s has the exit code %q, want 3", failed, code)
		}

		if edits := s.do("kubectl -n team get cronjobs -o jsonpath={..metadata.generation}{..metadata.labels}"); edits != "1 1 1" {
			s.Errorf("the take-over changed a CronJob: got the generations and labels %s", edits)
		}

		s.Log("Kill the leader's Pod")
		s.failOver(leader, replicas)
		s.checkEverySlotRanOnce()
		check.Contains(s, s.logOf(s.awaitEnd("report", byPunctual, 0, batchv1.JobComplete)), "The report is ready")
		if count := len(s.jobs("report", byBuiltIn)); count != reportsByBuiltIn {
			s.Errorf("the built-in controller made %d Jobs after the take-over", count-reportsByBuiltIn)
		}

		check.Eventually(s, "the notification", func() bool { return slack.got("team/export") })

		s.Log("Give the namespace back, and uninstall")
		giveBack, uninstall := page.next("check-rollback"), page.next("helm uninstall")
		check.Contains(s, s.do(giveBack[0]), "tick")
		s.doAll(giveBack[1:])
		s.remove("punctual", uninstall[0])
		s.doAll(uninstall[1:])
		page.run("deploy/crds")
		page.wantEnd()
		check.Contains(s, s.logOf(s.awaitEnd("report", byBuiltIn, reportsByBuiltIn, batchv1.JobComplete)), "The report is ready")
	})
}

func (s *nodeCase) watchInShadowMode(page *guide, slack *receiver) {
	s.Log("Watch every CronJob")
	s.scheduleScript("backup", "* * * * *", "echo No space is left >/dev/termination-log; exit 4")
	s.pushImage("mine.invalid/ops/punctual:v1")
	page.run("mode=shadow")
	s.do("kubectl label namespace punctual pod-security.kubernetes.io/enforce=restricted")
	s.rollOut("punctual", "punctual")
	s.leads("punctual", "punctual-shadow", "shadow")
	check.Contains(s, page.run("notify.yaml"), "report", "backup", "BuiltIn")

	const cause = "No space is left"
	check.Eventually(s, "the notification", func() bool { return slack.got("team/backup") && slack.got(cause) })
	check.Eventually(s, "the failure to be stored", func() bool {
		return strings.Contains(s.do("kubectl -n team get cronjobhistories -o jsonpath={..cause.message}"), cause)
	})
	check.Contains(s, s.do("kubectl punctual why backup -n team"), "Failing", "ops")
	if written := s.do("kubectl -n team get cronjobs,jobs -o jsonpath={..managedFields[*].manager}"); slices.Contains(strings.Fields(written), byPunctual) {
		s.Errorf("a shadow wrote a CronJob or a Job: %s", written)
	}
	s.do("kubectl -n team delete cronjob backup")
	check.Contains(s, page.run("history"), "backup", "exited with code 4", cause)

	check.Contains(s, s.logOf(s.awaitEnd("report", byBuiltIn, 0, batchv1.JobComplete)), "The report is ready")
	// kube-controller-manager makes this account only to act as it.
	s.do("kubectl -n kube-system get serviceaccount cronjob-controller")
	if count := s.started("report"); count > 0 {
		s.Errorf("a shadow made %d Jobs", count)
	}
}

// failOver ends the leader with SIGKILL, since a Pod that is only deleted hands its Lease over.
func (s *nodeCase) failOver(leader string, replicas []corev1.Pod) {
	at := slices.IndexFunc(replicas, func(pod corev1.Pod) bool { return pod.Name == leader })
	if at < 0 {
		s.Fatalf("the leader %s is none of the Deployment's Pods", leader)
	}
	container := strings.TrimPrefix(replicas[at].Status.ContainerStatuses[0].ContainerID, "containerd://")
	s.do("ctr -n k8s.io tasks kill --signal SIGKILL " + container)
	killed := time.Now()
	s.do("kubectl -n punctual delete pod " + leader)
	check.Eventually(s, "another Pod to lead", func() bool { return s.leads("punctual", "punctual", "alongside") != leader })
	s.Logf("Another Pod led after %s", time.Since(killed).Round(time.Second))
	if count := len(s.rollOut("punctual", "punctual")); count != len(replicas) {
		s.Errorf("got %d replicas, want %d", count, len(replicas))
	}
}

// checkEverySlotRanOnce reads what the containers of tick printed, up to a slot that is now in the future.
func (s *nodeCase) checkEverySlotRanOnce() {
	var previous time.Time
	for nth, now := 0, time.Now(); !previous.After(now); nth++ {
		job := s.awaitEnd("tick", byPunctual, nth, batchv1.JobComplete)
		// With this selector, a second Pod would give a second line.
		slot, err := time.Parse(time.RFC3339, s.do("kubectl -n team logs -l job-name="+job))
		check.NoError(s, err)
		if nth > 0 && slot.Sub(previous) != tickInterval {
			s.Errorf("%s ran for %s, and the Job before it for %s", job, slot, previous)
		}
		previous = slot
	}
}
