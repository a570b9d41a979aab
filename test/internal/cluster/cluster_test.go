package cluster_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

const namespace = metav1.NamespaceDefault

func TestJobsEndAsTheirPodsAreScripted(t *testing.T) {
	t.Parallel()
	c := start(t, cluster.Options{})
	stop, err := kubelet.Start(t.Context(), c.Client)
	check.NoError(t, err)
	defer stop()

	createJob(t, c, "held", kubelet.Script(kubelet.KeepRunning, 0))
	createJob(t, c, "plain", nil)
	createJob(t, c, "failing", kubelet.Script(kubelet.Fail, 2*time.Second))
	createJob(t, c, "unreadable", kubelet.Script("explode", 0))
	awaitCondition(t, c, "plain", batchv1.JobComplete)
	awaitCondition(t, c, "failing", batchv1.JobFailed)
	awaitCondition(t, c, "unreadable", batchv1.JobFailed)

	// This finds no Pod if the stand-in has ended it.
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	check.NoError(t, kubelet.EndPodsOf(ctx, c.Client, namespace, "held", kubelet.Fail))
	awaitCondition(t, c, "held", batchv1.JobFailed)
}

func TestWithoutAControllerManager(t *testing.T) {
	t.Parallel()
	c := start(t, cluster.Options{NoControllerManager: true})
	kubeconfig, err := c.ServiceAccountKubeconfig(t.Context(), cluster.PunctualNamespace, cluster.PunctualServiceAccount, "")
	check.NoError(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	check.NoError(t, err)
	punctual, err := kubernetes.NewForConfig(config)
	check.NoError(t, err)

	t.Run("Punctual's account is bound by RBAC", func(t *testing.T) {
		_, err := punctual.CoreV1().Secrets(namespace).List(t.Context(), metav1.ListOptions{})
		if !apierrors.IsForbidden(err) {
			t.Errorf("listing Secrets gave %v, want Forbidden", err)
		}
	})

	t.Run("a Job can be ended directly", func(t *testing.T) {
		for outcome, condition := range map[kubelet.Outcome]batchv1.JobConditionType{
			kubelet.Succeed: batchv1.JobComplete,
			kubelet.Fail:    batchv1.JobFailed,
		} {
			createJob(t, c, string(outcome), nil)
			check.NoError(t, kubelet.EndJob(t.Context(), c.Client, namespace, string(outcome), outcome))
			awaitCondition(t, c, string(outcome), condition)
		}
	})

	t.Run("data and tokens survive restarts", func(t *testing.T) {
		createJob(t, c, "survivor", nil)
		etcd, apiServer := c.Etcd(), c.APIServer()
		check.NoError(t, c.RestartEtcd(t.Context()))
		check.NoError(t, c.RestartAPIServer(t.Context()))
		requireExited(t, etcd, apiServer)
		_, err := punctual.BatchV1().Jobs(namespace).Get(t.Context(), "survivor", metav1.GetOptions{})
		check.NoError(t, err)
	})

	t.Run("the built-in controller can be added", func(t *testing.T) {
		kubeconfig, err := c.ServiceAccountKubeconfig(t.Context(), metav1.NamespaceSystem, cluster.BuiltInCronJobController, "")
		check.NoError(t, err)
		cronJobs := c.Client.BatchV1().CronJobs(namespace)
		cronJob, err := cronJobs.Create(t.Context(), &batchv1.CronJob{
			ObjectMeta: metav1.ObjectMeta{Name: "overdue"},
			Spec:       batchv1.CronJobSpec{Schedule: "* * * * *", JobTemplate: batchv1.JobTemplateSpec{Spec: harness.JobSpec()}},
		}, metav1.CreateOptions{})
		check.NoError(t, err)
		cronJob.Status.LastScheduleTime = &metav1.Time{Time: time.Now().Add(-5 * time.Minute)}
		_, err = cronJobs.UpdateStatus(t.Context(), cronJob, metav1.UpdateOptions{})
		check.NoError(t, err)

		_, err = c.StartControllerManager(cluster.ControllerManagerOptions{
			Controllers: []string{cluster.BuiltInCronJobController},
			Kubeconfig:  kubeconfig,
		})
		check.NoError(t, err)
		check.Eventually(t, "an active Job", func() bool {
			cronJob, err := cronJobs.Get(t.Context(), "overdue", metav1.GetOptions{})
			check.NoError(t, err)
			return len(cronJob.Status.Active) > 0
		})
	})

	t.Run("Stop leaves nothing", func(t *testing.T) {
		check.NoError(t, c.Stop())
		requireExited(t, c.Etcd(), c.APIServer())
		if _, err := os.Stat(c.Dir); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("stat %s gave %v, want it gone", c.Dir, err)
		}
	})
}

func TestAFailedStartQuotesTheLogAndCleansUp(t *testing.T) {
	t.Parallel()
	parent := t.TempDir()
	_, err := cluster.Start(t.Context(), cluster.Options{
		ParentDir: parent,
		APIServer: cluster.Extra{Args: []string{"--no-such-flag"}},
	})
	if err == nil || !strings.Contains(err.Error(), "unknown flag: --no-such-flag") {
		t.Errorf("got %v, want the API server's complaint", err)
	}
	if left, _ := os.ReadDir(parent); len(left) > 0 {
		t.Errorf("left %v behind", left)
	}
}

func TestAMissingProgramNamesTheMakeTarget(t *testing.T) {
	t.Chdir(t.TempDir())
	check.NoError(t, os.Mkdir("test", 0o700))
	check.NoError(t, os.WriteFile("test/go.mod", nil, 0o600))
	_, err := cluster.Start(t.Context(), cluster.Options{})
	if err == nil || !strings.Contains(err.Error(), "make tools") {
		t.Errorf("got %v, want advice to run make tools", err)
	}
}

func start(t *testing.T, options cluster.Options) *cluster.Cluster {
	t.Helper()
	c, err := cluster.Start(t.Context(), options)
	check.NoError(t, err)
	t.Cleanup(func() { check.NoError(t, c.Stop()) })
	return c
}

func createJob(t *testing.T, c *cluster.Cluster, name string, script map[string]string) {
	t.Helper()
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: harness.JobSpec()}
	job.Spec.Template.Annotations = script
	_, err := c.Client.BatchV1().Jobs(namespace).Create(t.Context(), job, metav1.CreateOptions{})
	check.NoError(t, err)
}

func awaitCondition(t *testing.T, c *cluster.Cluster, name string, want batchv1.JobConditionType) {
	t.Helper()
	check.Eventually(t, "Job "+name+" to be "+string(want), func() bool {
		job, err := c.Client.BatchV1().Jobs(namespace).Get(t.Context(), name, metav1.GetOptions{})
		check.NoError(t, err)
		return slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool { return c.Type == want && c.Status == corev1.ConditionTrue })
	})
}

func requireExited(t *testing.T, processes ...*cluster.Process) {
	t.Helper()
	for _, process := range processes {
		select {
		case <-process.Exited():
		default:
			t.Errorf("process %d (%s) still runs", process.Pid(), process.LogPath)
		}
	}
}
