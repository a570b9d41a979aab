package seed

import (
	"context"
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// historyManager owns the fields of past runs, as on a cluster that came from the built-in controller.
const historyManager = "kube-controller-manager"

// RunTime is how long each Job in the history took.
const RunTime = 2 * time.Second

// Timing says when a CronJob is due.
type Timing struct {
	Schedule string
	// Slot is the next run. The history lies whole Periods before it.
	Slot   time.Time
	Period time.Duration
}

// Create makes one CronJob through the API, with finished Jobs and the status that they would have left.
func Create(ctx context.Context, client kubernetes.Interface, namespace, name string, timing Timing, history int) error {
	cronJobs := client.BatchV1().CronJobs(namespace)
	cronJob, err := cronJobs.Create(ctx, newCronJob(name, timing.Schedule, history), metav1.CreateOptions{FieldManager: "kubectl-create"})
	if err != nil {
		return err
	}
	for age := history; age > 0; age-- {
		if err := createFinishedJob(ctx, client, cronJob, timing.Slot.Add(-time.Duration(age)*timing.Period)); err != nil {
			return err
		}
	}
	last := timing.Slot.Add(-timing.Period)
	cronJob.Status = batchv1.CronJobStatus{
		LastScheduleTime:   &metav1.Time{Time: last},
		LastSuccessfulTime: &metav1.Time{Time: last.Add(RunTime)},
	}
	_, err = cronJobs.UpdateStatus(ctx, cronJob, metav1.UpdateOptions{FieldManager: historyManager})
	return err
}

func newCronJob(name, schedule string, history int) *batchv1.CronJob {
	return &batchv1.CronJob{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": "report"}},
		Spec: batchv1.CronJobSpec{
			Schedule:                   schedule,
			SuccessfulJobsHistoryLimit: new(int32(history)),
			JobTemplate: batchv1.JobTemplateSpec{Spec: batchv1.JobSpec{Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "report"}},
				Spec: corev1.PodSpec{
					RestartPolicy: corev1.RestartPolicyNever,
					Containers: []corev1.Container{{
						Name:    "report",
						Image:   "registry.example/report:1.0",
						Command: []string{"/report", "--since=24h"},
						Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
							corev1.ResourceCPU:    resource.MustParse("100m"),
							corev1.ResourceMemory: resource.MustParse("64Mi"),
						}},
					}},
				},
			}}},
		},
	}
}

// Job returns the Job that a CronJob controller makes for a slot.
func Job(cronJob *batchv1.CronJob, slot time.Time) *batchv1.Job {
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       cronJob.Namespace,
			Name:            cronJob.Name + JobSuffix(slot),
			Annotations:     map[string]string{batchv1.CronJobScheduledTimestampAnnotation: slot.UTC().Format(time.RFC3339)},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(cronJob, batchv1.SchemeGroupVersion.WithKind("CronJob"))},
		},
		Spec: cronJob.Spec.JobTemplate.Spec,
	}
}

// JobSuffix is what a slot adds to a CronJob's name to make its Job's.
func JobSuffix(slot time.Time) string {
	return fmt.Sprintf("-%d", slot.Unix()/60)
}

func createFinishedJob(ctx context.Context, client kubernetes.Interface, cronJob *batchv1.CronJob, slot time.Time) error {
	jobs := client.BatchV1().Jobs(cronJob.Namespace)
	job, err := jobs.Create(ctx, Job(cronJob, slot), metav1.CreateOptions{FieldManager: historyManager})
	if err != nil {
		return err
	}
	end := metav1.NewTime(slot.Add(RunTime))
	job.Status = batchv1.JobStatus{StartTime: &metav1.Time{Time: slot}, CompletionTime: &end, Succeeded: 1}
	for _, condition := range []batchv1.JobConditionType{batchv1.JobSuccessCriteriaMet, batchv1.JobComplete} {
		job.Status.Conditions = append(job.Status.Conditions, batchv1.JobCondition{
			Type: condition, Status: corev1.ConditionTrue, LastProbeTime: end, LastTransitionTime: end,
		})
	}
	_, err = jobs.UpdateStatus(ctx, job, metav1.UpdateOptions{FieldManager: historyManager})
	return err
}
