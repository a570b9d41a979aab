package node

import (
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
)

// TestASharedLimitAndAFreezeHoldRealContainers runs with the chart's own rights, beside the built-in controller.
func TestASharedLimitAndAFreezeHoldRealContainers(t *testing.T) {
	onNode(t, func(s *nodeCase) {
		backups := []string{"one", "two", "three", "four"}
		s.do("helm install punctual deploy/chart -n ops --set replicas=1")
		check.NoError(s, s.Plane.ApplyClusterObject(s.Context(), cluster.ClusterPolicy, "database", "maxActiveTotal: 2"))
		s.rollOut("ops", "punctual")
		s.do("kubectl wait --for=condition=Ready clustercronjobpolicy/database --timeout=" + check.Patience.String())
		s.do("kubectl punctual take-over namespace/team")
		check.NoError(s, s.Plane.AwaitGuarded(s.Context(), "team", cluster.BuiltInCronJobUser))
		for _, name := range backups {
			s.scheduleScript(name, "@every 10s", "sleep 6")
		}
		for _, name := range backups {
			s.awaitEnd(name, byPunctual, 0, batchv1.JobComplete)
		}

		s.Log("Freeze: the running Jobs go on, and their places stay empty")
		check.NoError(s, s.Plane.ApplyClusterObject(s.Context(), cluster.Freeze, "works", "reason: New disks"))
		for _, name := range backups {
			s.awaitHold(name, v1alpha1.ReasonFrozen)
		}
		started := map[string]int{}
		for _, name := range backups {
			started[name] = s.started(name)
		}
		for _, name := range backups {
			s.awaitEnd(name, byPunctual, started[name]-1, batchv1.JobComplete)
		}
		time.Sleep(15 * time.Second)
		for _, name := range backups {
			if count := s.started(name) - started[name]; count > 0 {
				s.Errorf("%s started %d Jobs in the freeze", name, count)
			}
		}

		s.Log("All are owed a slot when the freeze goes, and the limit still holds")
		s.do("kubectl delete cronjobfreeze works")
		for _, name := range backups {
			s.awaitEnd(name, byPunctual, started[name], batchv1.JobComplete)
			if theirs := s.jobs(name, byBuiltIn); len(theirs) > 0 {
				s.Errorf("the built-in controller made %s", theirs[0].Name)
			}
		}
		if most := s.mostContainersAtOnce(); most != 2 {
			s.Errorf("at most %d containers ran at once, want 2", most)
		}
	})
}

// mostContainersAtOnce counts by the kubelet's times, among the containers that have ended.
func (s *nodeCase) mostContainersAtOnce() (most int) {
	pods, err := s.Plane.Client.CoreV1().Pods("team").List(s.Context(), metav1.ListOptions{FieldSelector: "status.phase=Succeeded"})
	check.NoError(s, err)
	var runs []*corev1.ContainerStateTerminated
	for _, pod := range pods.Items {
		runs = append(runs, pod.Status.ContainerStatuses[0].State.Terminated)
	}
	for _, run := range runs {
		count := 0
		for _, other := range runs {
			if !other.StartedAt.After(run.StartedAt.Time) && other.FinishedAt.After(run.StartedAt.Time) {
				count++
			}
		}
		most = max(most, count)
	}
	return most
}
