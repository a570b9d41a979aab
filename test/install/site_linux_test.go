package install

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/cluster"
)

const clusterScoped = "clusterroles,clusterrolebindings,priorityclasses,flowschemas"

// site is a cluster as an operator finds it: the built-in controller runs, and
// nothing of Punctual's is there. Its namespaces enforce the restricted profile,
// and its CronJobs are in the one named team.
type site struct {
	*testing.T
	cluster    *cluster.Cluster
	image      image
	builtIn    *cluster.Process
	containers map[string]map[types.UID]*container // by release, then Pod
}

func newSite(t *testing.T, namespaces ...string) *site {
	s := &site{T: t, image: buildImage(t), containers: map[string]map[types.UID]*container{}}
	var err error
	s.cluster, err = cluster.Start(t.Context(), cluster.Options{NoControllerManager: true})
	must(t, err)
	t.Cleanup(func() { must(t, s.cluster.Stop()) })
	s.do("kubectl delete -f deploy/rbac.yaml")
	s.startControllers("deployment-controller", "replicaset-controller", "clusterrole-aggregation-controller",
		"disruption-controller", "garbage-collector-controller", "serviceaccount-controller")
	s.builtIn = s.startControllers(cluster.BuiltInCronJobController)
	for _, namespace := range append(namespaces, "team") {
		s.do("kubectl create namespace " + namespace)
	}
	s.do("kubectl label namespace --all pod-security.kubernetes.io/enforce=restricted")
	return s
}

func (s *site) startControllers(names ...string) *cluster.Process {
	process, err := s.cluster.StartControllerManager(cluster.ControllerManagerOptions{Controllers: names})
	must(s, err)
	return process
}

func (s *site) try(line string) (string, error) {
	return tool(s.T, s.cluster.Dir, s.cluster.Kubeconfig, line)
}

func (s *site) do(line string) string {
	s.Helper()
	out, err := s.try(line)
	must(s, err)
	return strings.TrimSpace(out)
}

func (s *site) token(namespace, account string) string {
	return s.do("kubectl -n " + namespace + " create token " + account)
}

// rollOut plays the kubelet until the release's Deployment has rolled out, and returns its containers.
func (s *site) rollOut(namespace, release string) []*container {
	pods := s.cluster.Client.CoreV1().Pods(namespace)
	eventually(s.T, release+" to roll out", func() bool {
		_, unfinished := s.try("kubectl -n " + namespace + " rollout status --timeout=1s deployment/" + release)
		list, err := pods.List(s.Context(), metav1.ListOptions{LabelSelector: "app.kubernetes.io/instance=" + release})
		must(s, err)
		gone, running := s.containers[release], map[types.UID]*container{}
		for _, pod := range list.Items {
			if running[pod.UID] = gone[pod.UID]; running[pod.UID] == nil {
				running[pod.UID] = s.startContainer(&pod)
				pod.Status.Phase = corev1.PodRunning
				pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
				_, err := pods.UpdateStatus(s.Context(), &pod, metav1.UpdateOptions{})
				must(s, err)
			}
			delete(gone, pod.UID)
		}
		s.stopContainers(release)
		s.containers[release] = running
		return unfinished == nil
	})
	return slices.Collect(maps.Values(s.containers[release]))
}

func (s *site) stopContainers(release string) {
	for _, c := range s.containers[release] {
		c.stop()
	}
	delete(s.containers, release)
}

// leads waits until a Lease is held in a mode.
func (s *site) leads(namespace, name, mode string) {
	s.Helper()
	eventually(s.T, fmt.Sprintf("%s/%s to be held in %s mode", namespace, name, mode), func() bool {
		lease, err := s.cluster.Client.CoordinationV1().Leases(namespace).Get(s.Context(), name, metav1.GetOptions{})
		return err == nil && *lease.Spec.HolderIdentity != "" && lease.Labels[v1alpha1.ModeLabel] == mode
	})
}

func (s *site) createCronJob(name, schedule string, takenOver bool) {
	labels := "{}"
	if takenOver {
		labels = fmt.Sprintf("{%s: %q}", v1alpha1.TakeOverLabel, v1alpha1.TakeOverTrue)
	}
	must(s, s.cluster.Apply(s.Context(), fmt.Appendf(nil, `
apiVersion: batch/v1
kind: CronJob
metadata: {namespace: team, name: %s, labels: %s}
spec:
  schedule: %q
  suspend: %t
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          containers:
            - {name: main, image: example, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}
`, name, labels, schedule, takenOver)))
}

// started counts the Jobs that Punctual made for a CronJob, and that the CronJob controls.
func (s *site) started(cronJob string) (count int) {
	jobs, err := s.cluster.Client.BatchV1().Jobs("team").List(s.Context(), metav1.ListOptions{})
	must(s, err)
	for _, job := range jobs.Items {
		owner := metav1.GetControllerOf(&job)
		if owner != nil && owner.Name == cronJob && slices.ContainsFunc(job.ManagedFields, func(f metav1.ManagedFieldsEntry) bool { return f.Manager == "punctual" }) {
			count++
		}
	}
	return count
}

func (s *site) awaitStart(cronJob string) {
	s.Helper()
	before := s.started(cronJob)
	eventually(s.T, "Punctual to start "+cronJob, func() bool { return s.started(cronJob) > before })
}

// wantRights asks `kubectl auth can-i` each question. It waits, since RBAC works from a cache.
func (s *site) wantRights(namespace, account string, rights map[string]bool) {
	s.Helper()
	for question, want := range rights {
		eventually(s.T, fmt.Sprintf("%s's right to %s to be %t", account, question, want), func() bool {
			answer, _ := s.try("kubectl auth can-i --as=system:serviceaccount:" + namespace + ":" + account + " " + question)
			return strings.HasPrefix(answer, map[bool]string{true: "yes", false: "no"}[want])
		})
	}
}

// remove runs a line that uninstalls, and checks that the users' objects outlive it.
func (s *site) remove(release, line string) {
	const list = "kubectl get cronjobs,jobs,cronjobpolicies -A -o jsonpath={.items[*].metadata.uid}"
	before := strings.Fields(s.do(list))
	s.do(line)
	eventually(s.T, release+"'s objects to go", func() bool {
		return s.do("kubectl get -A -o name -l app.kubernetes.io/instance="+release+
			" all,serviceaccounts,poddisruptionbudgets,roles,rolebindings,"+clusterScoped) == ""
	})
	s.stopContainers(release)
	wantPhrases(s.T, s.do(list), before...)
}
