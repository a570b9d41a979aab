package cluster_test

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

const namespace = metav1.NamespaceDefault

func TestJobsEndAsTheirPodsAreScripted(t *testing.T) {
	c := start(t, cluster.Options{})
	stop, err := kubelet.Start(t.Context(), c.Client)
	must(t, err)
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
	must(t, kubelet.EndPodsOf(ctx, c.Client, namespace, "held", kubelet.Fail))
	awaitCondition(t, c, "held", batchv1.JobFailed)
}

func TestWithoutAControllerManager(t *testing.T) {
	c := start(t, cluster.Options{NoControllerManager: true})
	kubeconfig, err := c.ServiceAccountKubeconfig(t.Context(), cluster.PunctualNamespace, cluster.PunctualServiceAccount, "")
	must(t, err)
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	must(t, err)
	punctual, err := kubernetes.NewForConfig(config)
	must(t, err)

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
			must(t, kubelet.EndJob(t.Context(), c.Client, namespace, string(outcome), outcome))
			awaitCondition(t, c, string(outcome), condition)
		}
	})

	t.Run("data and tokens survive restarts", func(t *testing.T) {
		createJob(t, c, "survivor", nil)
		etcd, apiServer := c.Etcd(), c.APIServer()
		must(t, c.RestartEtcd(t.Context()))
		must(t, c.RestartAPIServer(t.Context()))
		requireExited(t, etcd, apiServer)
		_, err := punctual.BatchV1().Jobs(namespace).Get(t.Context(), "survivor", metav1.GetOptions{})
		must(t, err)
	})

	t.Run("the built-in controller can be added", func(t *testing.T) {
		kubeconfig, err := c.ServiceAccountKubeconfig(t.Context(), metav1.NamespaceSystem, cluster.BuiltInCronJobController, "")
		must(t, err)
		cronJobs := c.Client.BatchV1().CronJobs(namespace)
		cronJob, err := cronJobs.Create(t.Context(), &batchv1.CronJob{
			ObjectMeta: metav1.ObjectMeta{Name: "overdue"},
			Spec:       batchv1.CronJobSpec{Schedule: "* * * * *", JobTemplate: batchv1.JobTemplateSpec{Spec: jobSpec(nil)}},
		}, metav1.CreateOptions{})
		must(t, err)
		cronJob.Status.LastScheduleTime = &metav1.Time{Time: time.Now().Add(-5 * time.Minute)}
		_, err = cronJobs.UpdateStatus(t.Context(), cronJob, metav1.UpdateOptions{})
		must(t, err)

		_, err = c.StartControllerManager(cluster.ControllerManagerOptions{
			Controllers: []string{cluster.BuiltInCronJobController},
			Kubeconfig:  kubeconfig,
		})
		must(t, err)
		await(t, "an active Job", func(ctx context.Context) (bool, error) {
			cronJob, err := cronJobs.Get(ctx, "overdue", metav1.GetOptions{})
			return err == nil && len(cronJob.Status.Active) > 0, err
		})
	})

	t.Run("Stop leaves nothing", func(t *testing.T) {
		must(t, c.Stop())
		requireExited(t, c.Etcd(), c.APIServer())
		if _, err := os.Stat(c.Dir); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("stat %s gave %v, want it gone", c.Dir, err)
		}
	})
}

func TestAFailedStartQuotesTheLogAndCleansUp(t *testing.T) {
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
	must(t, os.Mkdir("test", 0o700))
	must(t, os.WriteFile("test/go.mod", nil, 0o600))
	_, err := cluster.Start(t.Context(), cluster.Options{})
	if err == nil || !strings.Contains(err.Error(), "make tools") {
		t.Errorf("got %v, want advice to run make tools", err)
	}
}

func start(t *testing.T, options cluster.Options) *cluster.Cluster {
	t.Helper()
	c, err := cluster.Start(t.Context(), options)
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	return c
}

func jobSpec(script map[string]string) batchv1.JobSpec {
	return batchv1.JobSpec{
		BackoffLimit: new(int32(0)),
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Annotations: script},
			Spec: corev1.PodSpec{
				RestartPolicy: corev1.RestartPolicyNever,
				Containers:    []corev1.Container{{Name: "main", Image: "never-pulled"}},
			},
		},
	}
}

func createJob(t *testing.T, c *cluster.Cluster, name string, script map[string]string) {
	t.Helper()
	job := &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: jobSpec(script)}
	_, err := c.Client.BatchV1().Jobs(namespace).Create(t.Context(), job, metav1.CreateOptions{})
	must(t, err)
}

func awaitCondition(t *testing.T, c *cluster.Cluster, name string, want batchv1.JobConditionType) {
	t.Helper()
	await(t, "Job "+name+" to be "+string(want), func(ctx context.Context) (bool, error) {
		job, err := c.Client.BatchV1().Jobs(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return false, err
		}
		for _, condition := range job.Status.Conditions {
			if condition.Type == want && condition.Status == corev1.ConditionTrue {
				return true, nil
			}
		}
		return false, nil
	})
}

func await(t *testing.T, what string, done wait.ConditionWithContextFunc) {
	t.Helper()
	if err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, done); err != nil {
		t.Fatalf("waiting for %s: %v", what, err)
	}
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

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
