package check

import (
	"fmt"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

const (
	pathJob = "spec.jobTemplate.spec"
	pathPod = pathJob + ".template.spec"
)

func (c *cronJob) checkTemplate() {
	job := &c.Spec.JobTemplate.Spec
	// The API server accepts these in the CronJob, and then refuses every Job.
	c.checkLabels("spec.jobTemplate.metadata", &c.Spec.JobTemplate.ObjectMeta)
	for _, key := range []string{"job-name", "controller-uid", batchv1.JobNameLabel, batchv1.ControllerUidLabel} {
		if _, set := job.Template.Labels[key]; set {
			c.add(ruleLabel, manifest.Entry(pathJob+".template.metadata.labels", key),
				"the API server sets this label, and refuses a Job that has another value; remove it")
		}
	}
	if c.stored() {
		return
	}
	c.checkLabels(pathJob+".template.metadata", &job.Template.ObjectMeta)
	c.checkJob(job)
	c.checkPod(&job.Template.Spec)
}

func (c *cronJob) checkJob(job *batchv1.JobSpec) {
	notNegative(&c.subject, pathJob+".parallelism", job.Parallelism)
	notNegative(&c.subject, pathJob+".completions", job.Completions)
	notNegative(&c.subject, pathJob+".backoffLimit", job.BackoffLimit)
	notNegative(&c.subject, pathJob+".activeDeadlineSeconds", job.ActiveDeadlineSeconds)
	notNegative(&c.subject, pathJob+".ttlSecondsAfterFinished", job.TTLSecondsAfterFinished)
	if job.Selector != nil {
		c.add(ruleValue, pathJob+".selector", "is generated for each Job; remove it")
	}
	if job.ManualSelector != nil && *job.ManualSelector {
		c.add(ruleValue, pathJob+".manualSelector", "cannot be true in a CronJob")
	}
	if mode := job.CompletionMode; mode != nil {
		c.oneOf(pathJob+".completionMode", string(*mode), "NonIndexed", "Indexed")
		if *mode == batchv1.IndexedCompletion && job.Completions == nil {
			c.add(ruleRequired, pathJob+".completions", "is required when completionMode is Indexed")
		}
	}
	if replacement := job.PodReplacementPolicy; replacement != nil {
		c.oneOf(pathJob+".podReplacementPolicy", string(*replacement), "Failed", "TerminatingOrFailed")
	}
	switch restart := job.Template.Spec.RestartPolicy; {
	case restart == "":
		c.add(ruleRequired, pathPod+".restartPolicy", "is required: OnFailure or Never")
	case restart == corev1.RestartPolicyOnFailure && job.PodFailurePolicy != nil:
		c.add(ruleValue, pathPod+".restartPolicy", "must be Never when there is a podFailurePolicy")
	default:
		c.oneOf(pathPod+".restartPolicy", string(restart), "OnFailure", "Never")
	}
}

func (c *cronJob) checkPod(pod *corev1.PodSpec) {
	if len(pod.Containers) == 0 {
		c.add(ruleRequired, pathPod+".containers", "needs at least one container")
	}
	volumes, containers := map[string]bool{}, map[string]bool{}
	for i, volume := range pod.Volumes {
		c.checkUniqueName(item(pathPod+".volumes", i)+".name", volume.Name, volumes)
	}
	for i := range pod.Containers {
		c.checkContainer(item(pathPod+".containers", i), &pod.Containers[i], containers, volumes)
	}
	for i := range pod.InitContainers {
		c.checkContainer(item(pathPod+".initContainers", i), &pod.InitContainers[i], containers, volumes)
	}
}

func (c *cronJob) checkContainer(path string, container *corev1.Container, containers, volumes map[string]bool) {
	c.checkUniqueName(path+".name", container.Name, containers)
	if strings.TrimSpace(container.Image) == "" {
		c.add(ruleRequired, path+".image", "is required")
	}
	if pull := container.ImagePullPolicy; pull != "" {
		c.oneOf(path+".imagePullPolicy", string(pull), "Always", "IfNotPresent", "Never")
	}
	for i, variable := range container.Env {
		if variable.Name == "" {
			c.add(ruleRequired, item(path+".env", i)+".name", "is required")
		}
	}
	for i, mount := range container.VolumeMounts {
		if !volumes[mount.Name] && !c.undecoded(pathPod+".volumes") {
			c.add(ruleValue, item(path+".volumeMounts", i)+".name", fmt.Sprintf("there is no volume named %s", quote(mount.Name)))
		}
	}
}

func (c *cronJob) checkUniqueName(path, name string, taken map[string]bool) {
	switch {
	case name == "":
		c.add(ruleRequired, path, "is required")
	case taken[name]:
		c.add(ruleName, path, quote(name)+" is used twice")
	default:
		c.addFirst(ruleName, path, validation.IsDNS1123Label(name))
	}
	taken[name] = true
}
