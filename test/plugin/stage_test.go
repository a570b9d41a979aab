package plugin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// patience bounds every wait. Only a failing case uses it up.
const patience = time.Minute

// TestPlugin shares one control plane, whose start is most of the time taken.
func TestPlugin(t *testing.T) {
	c := startCluster(t)
	step := func(name, namespace string, test func(*stage)) {
		t.Run(name, func(t *testing.T) { test(newStage(t, c, namespace)) })
	}
	step("why tells of a stuck Job and of the Lease", "billing", testWhy)
	step("trigger replaces only scheduled Jobs", "replace", testReplace)
	// The steps above run without the CRD.
	must(t, c.InstallPolicyCRD(t.Context()))
	step("backfill survives an interrupt and pruning", "backfill", testBackfill)
	step("a bulk resume undoes only a bulk suspend", "freeze", testResume)
	step("check-rollback predicts the built-in controller", "rollback", testRollback)
	step("take-over and give-back move CronJobs between the controllers", "alongside", testTakeOver)
	step("switching as a slot comes due neither loses nor doubles it", "switch", testSwitchAtASlot)
	step("give-back claims the Job of a controller that died", "crash", testGiveBackAfterACrash)
	step("a tenant who may not read Leases is told so", "tenant", testWithoutLeases)
	step("the answers follow Punctual's death and removal", "removal", testRemoval)
	step("why names a bad image and a Job that cannot be claimed", "stuck", testStuckJobs)
	step("marks belong to a field manager that Flux leaves alone", "marks", testMarks)
	must(t, c.InstallHistoryCRD(t.Context()))
	step("trigger --wait gives the result of a Job that is pruned", "wait", testTriggerWaits)
	step("trigger --replace ends the Job in its way", "end", testTriggerReplaces)
	step("trigger --replace leaves suspend to a queue", "queue", testTriggerReplacesUnderAQueue)
	step("a shared limit counts the Jobs that the controller counts", "limit", testSharedLimit)
	step("backfill --retry-failed reruns only what failed", "retry", testBackfillRetries)
	// Last, since a controller would start these.
	step("many CronJobs take a few lists", "many", testMany)
}

// stage is one namespace of the cluster.
type stage struct {
	*testing.T
	cluster   *cluster.Cluster
	namespace string
}

func startCluster(t *testing.T) *cluster.Cluster {
	c, err := cluster.Start(t.Context(), cluster.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	stopKubelet, err := kubelet.Start(t.Context(), c.Client)
	must(t, err)
	t.Cleanup(stopKubelet)
	return c
}

func newStage(t *testing.T, c *cluster.Cluster, namespace string) *stage {
	_, err := c.Client.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, metav1.CreateOptions{})
	must(t, err)
	return &stage{t, c, namespace}
}

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func (s *stage) eventually(what string, done func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited %s for %s", patience, what)
		}
	}
}

func (s *stage) startController(args ...string) *cluster.Punctual {
	punctual, err := s.cluster.StartPunctual(cluster.PunctualOptions{Args: append(args, "--feature-gates=CronJobControllerV2=true")})
	must(s, err)
	s.Cleanup(func() { must(s, punctual.Stop()) })
	must(s, punctual.WaitReady(s.Context()))
	s.eventually("the controller to hold its Lease", func() bool {
		lease, err := s.cluster.Client.CoordinationV1().Leases(cluster.PunctualNamespace).Get(s.Context(), "punctual", metav1.GetOptions{})
		return err == nil && ptr.Deref(lease.Spec.HolderIdentity, "") != ""
	})
	return punctual
}

// command runs through kubectl, as users do, and with no way to their kubeconfig.
func (s *stage) command(args ...string) *exec.Cmd {
	kubectl, err := s.cluster.Kubectl()
	must(s, err)
	bin, err := filepath.Abs("../../bin")
	must(s, err)
	cmd := exec.CommandContext(s.Context(), kubectl, append([]string{"punctual", "-n", s.namespace}, args...)...)
	cmd.Env = []string{"PATH=" + bin, "HOME=" + s.cluster.Dir, "KUBECONFIG=" + s.cluster.Kubeconfig}
	return cmd
}

// run checks the exit code, and that the output has each phrase however it is wrapped.
func (s *stage) run(wantCode int, line string, phrases ...string) {
	s.Helper()
	cmd := s.command(strings.Fields(line)...)
	out, err := cmd.CombinedOutput()
	s.Logf("$ kubectl punctual %s\n%s", line, out)
	if cmd.ProcessState.ExitCode() != wantCode {
		s.Fatalf("want exit code %d, got %v", wantCode, err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(string(out)), " "), phrase) {
			s.Errorf("the output lacks %q", phrase)
		}
	}
	if bytes.ContainsRune(out, '\x1b') {
		s.Error("a pipe got colour")
	}
}

// awaitOutput waits for a command to print a phrase, however it is wrapped.
func (s *stage) awaitOutput(line, phrase string) {
	s.Helper()
	s.eventually(fmt.Sprintf("%s to say %q", line, phrase), func() bool {
		// The exit code is for run to check.
		out, _ := s.command(strings.Fields(line)...).CombinedOutput()
		return strings.Contains(strings.Join(strings.Fields(string(out)), " "), phrase)
	})
}

func decoded[T any](s *stage, line string) (value T) {
	s.Helper()
	out, err := s.command(strings.Fields(line + " -o json")...).Output()
	must(s, err)
	must(s, json.Unmarshal(out, &value))
	return value
}

func (s *stage) cronJob(name, schedule string) *batchv1.CronJob {
	cronJob := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: name}, Spec: batchv1.CronJobSpec{Schedule: schedule}}
	cronJob.Spec.JobTemplate.Spec.Template.Spec = corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "example"}},
	}
	return cronJob
}

// create gives a CronJob a past, unless lastSlot is zero.
func (s *stage) create(cronJob *batchv1.CronJob, lastSlot time.Time) {
	cronJobs := s.cluster.Client.BatchV1().CronJobs(s.namespace)
	_, err := cronJobs.Create(s.Context(), cronJob, metav1.CreateOptions{})
	if must(s, err); !lastSlot.IsZero() {
		// An update would conflict with the controller's first ledger.
		patch := fmt.Appendf(nil, `{"status":{"lastScheduleTime":%q}}`, lastSlot.UTC().Format(time.RFC3339))
		_, err = cronJobs.Patch(s.Context(), cronJob.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "plugin.test"}, "status")
		must(s, err)
	}
}

func (s *stage) get(name string) *batchv1.CronJob {
	cronJob, err := s.cluster.Client.BatchV1().CronJobs(s.namespace).Get(s.Context(), name, metav1.GetOptions{})
	must(s, err)
	return cronJob
}

func (s *stage) jobs() []batchv1.Job {
	list, err := s.cluster.Client.BatchV1().Jobs(s.namespace).List(s.Context(), metav1.ListOptions{})
	must(s, err)
	return list.Items
}
