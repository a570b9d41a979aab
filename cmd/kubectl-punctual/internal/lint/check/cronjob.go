package check

import (
	"fmt"
	"math"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

const (
	pathDeadline    = "spec.startingDeadlineSeconds"
	pathConcurrency = "spec.concurrencyPolicy"
)

func (c *cronJob) check(chosen choice, now time.Time) {
	if !c.stored() {
		c.addFaults()
		c.checkType(c.APIVersion, c.Kind, batchv1.SchemeGroupVersion.String())
		c.checkMetadata()
	}
	if value := c.Spec.ConcurrencyPolicy; value != "" {
		c.oneOf(pathConcurrency, string(value), "Allow", "Forbid", "Replace")
	}
	notNegative(&c.subject, pathDeadline, c.Spec.StartingDeadlineSeconds)
	notNegative(&c.subject, "spec.successfulJobsHistoryLimit", c.Spec.SuccessfulJobsHistoryLimit)
	notNegative(&c.subject, "spec.failedJobsHistoryLimit", c.Spec.FailedJobsHistoryLimit)
	c.checkTemplate()
	c.checkSchedule(chosen, now)

	c.warnOfDeadline()
	c.warnOfForbid(chosen)
	c.warnOfChoice(chosen)
	c.warnOfTakeOver()
	if ttl := c.Spec.JobTemplate.Spec.TTLSecondsAfterFinished; ttl != nil && *ttl == 0 {
		c.add(ruleDiffersLastSuccess, pathJob+".ttlSecondsAfterFinished",
			"Jobs are deleted as they end; Punctual still records lastSuccessfulTime, which the built-in controller often misses")
	}
}

func (c *cronJob) warnOfDeadline() {
	const (
		shortest = 10
		// The built-in controller converts the deadline to nanoseconds.
		overflows = math.MaxInt64 / int64(time.Second)
	)
	deadline := c.Spec.StartingDeadlineSeconds
	if deadline == nil || *deadline < 0 {
		return
	}
	if *deadline < shortest {
		c.add(ruleShortDeadline, pathDeadline,
			fmt.Sprintf("a run is lost whenever it is over %d s late, as in any restart of the controller; allow %d s or more", *deadline, shortest))
	}
	if *deadline == 0 {
		c.add(ruleDiffersDeadline, pathDeadline, "Punctual starts a Job that is under a second late; the built-in controller starts none")
	}
	if *deadline > overflows {
		c.add(ruleDiffersDeadline, pathDeadline, "Punctual takes this as no deadline; in the built-in controller it overflows, and may stop every run")
	}
}

func (c *cronJob) warnOfForbid(chosen choice) {
	if c.Spec.ConcurrencyPolicy != batchv1.ForbidConcurrent {
		return
	}
	// A Pod's own deadline will not do: it does not count while the Pod is refused or unscheduled.
	const path = pathJob + ".activeDeadlineSeconds"
	if c.Spec.JobTemplate.Spec.ActiveDeadlineSeconds == nil && !c.undecoded(path) {
		c.add(ruleForbidForever, pathConcurrency, "under Forbid one stuck Job blocks every later run; set "+path)
	}
	// Whoever wrote a policy has chosen manualJobs, if only by default.
	if chosen.policy == nil {
		c.add(ruleDiffersManualJobs, pathConcurrency,
			"Punctual also waits for Jobs from `kubectl create job --from`, which the built-in controller ignores; a CronJobPolicy's manualJobs chooses")
	}
}

func (c *cronJob) warnOfTakeOver() {
	path := manifest.Entry("metadata.labels", v1alpha1.TakeOverLabel)
	switch value, present := c.Labels[v1alpha1.TakeOverLabel]; {
	case !present:
	case value != v1alpha1.TakeOverTrue && value != v1alpha1.TakeOverPaused:
		c.add(ruleTakeOverIgnored, path, fmt.Sprintf(`%s has no effect; it must be "true" or "paused"`, quote(value)))
	case !ptr.Deref(c.Spec.Suspend, false) && !c.undecoded("spec.suspend"):
		c.add(ruleTakeOverIgnored, path, "has no effect without suspend: true, which hides the CronJob from the built-in controller")
	}
}

func (c *cronJob) warnOfChoice(chosen choice) {
	if chosen.policy == nil && c.Labels[v1alpha1.PolicyLabel] == v1alpha1.PolicyRequired {
		c.add(rulePolicyMissing, manifest.Entry("metadata.labels", v1alpha1.PolicyLabel),
			"Punctual starts no Job until a CronJobPolicy selects this CronJob, and none here does")
	}
	if chosen.overruled != nil {
		c.add(rulePolicyOverlap, "metadata.name", fmt.Sprintf("the policies %s and %s both select it; policies do not merge, so only one applies",
			quote(chosen.policy.Name), quote(chosen.overruled.Name)))
	}
}
