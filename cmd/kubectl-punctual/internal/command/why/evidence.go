package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cluster"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/cronjob"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/when"
	"github.com/punctual-cron/punctual/internal/explain"
)

// podSuffix is what the Job controller adds to a Job's name, with the index of an Indexed Job.
var podSuffix = regexp.MustCompile(`^-(\d+-)?[a-z0-9]{5}$`)

// bareImageError follows the kubelet's event that names the image, and adds nothing to it.
var bareImageError = regexp.MustCompile(`^Error: (ErrImage\w+|ImagePullBackOff|InvalidImageName)$`)

// claimPatience is longer than a working controller takes to claim a Job.
const claimPatience = time.Minute

// evidence is what why reads beyond the controller's own inputs.
type evidence struct {
	warnings []corev1.Event
	history  *cronjob.History
	// unread says what could not be read.
	unread []string
}

// loadEvidence also gives the view its Pods, and the Jobs that fill its shared limits.
func loadEvidence(ctx context.Context, client *cluster.Client, v *cronjob.View, e *explain.Explanation, now time.Time) *evidence {
	seen := evidence{history: client.Histories().Of(ctx, v.CronJob.Name, v.CronJob, v.Jobs, now)}
	// A cluster without the CRD is for status to warn of.
	if err := seen.history.Unread; err != nil && !errors.Is(err, cluster.ErrNoHistoryCRD) {
		seen.unread = append(seen.unread, "The history could not be read: "+err.Error()+".")
	}
	err := client.Fleet().CountSharedJobs(ctx, v, now)
	if err != nil {
		seen.unread = append(seen.unread, "A shared limit may be fuller than it shows: "+err.Error()+".")
	}
	if seen.warnings, err = client.Events().Warnings(ctx, v.CronJob.Namespace); err != nil {
		seen.unread = append(seen.unread, "Events could not be read: "+err.Error())
	}
	var jobs []*batchv1.Job
	for _, r := range e.Jobs {
		if cronjob.MayBeInTrouble(r.Object) {
			jobs = append(jobs, r.Object)
		}
	}
	if v.Pods, err = client.Pods().Of(ctx, append(jobs, seen.history.Unexplained(v.Jobs)...)); err != nil {
		seen.unread = append(seen.unread, "Pods could not be read: "+err.Error())
	}
	seen.history.AddCauses(v.Jobs, v.Pods)
	return &seen
}

// warnings returns those that the controller's own explanation lacks.
func warnings(v *cronjob.View, e *explain.Explanation, seen *evidence, now time.Time) []string {
	found := append(slices.Clone(seen.unread), cronjob.LabelProblem(v.CronJob), v.Namespace.LabelProblem())
	if v.Namespace.TakenOver() {
		found = append(found, latestWarning(seen.warnings, func(event *corev1.Event) bool {
			return event.InvolvedObject.UID == v.CronJob.UID && v.Namespace.ShowsBypass(event)
		}, now))
	}
	if e.Ledger.Hold.Reason == v1alpha1.ReasonRefused {
		found = append(found, latestWarning(seen.warnings, func(event *corev1.Event) bool {
			return event.InvolvedObject.UID == v.CronJob.UID && event.Reason == "FailedCreate"
		}, now))
	}
	if e.Ledger.NoRecentSuccess {
		found = append(found, noRecentSuccess(v, e, now))
	}
	found = append(found, claimWarnings(v, e, seen, now)...)
	return slices.DeleteFunc(found, func(text string) bool { return text == "" })
}

func noRecentSuccess(v *cronjob.View, e *explain.Explanation, now time.Time) string {
	text := "No Job has succeeded since the CronJob was created, " + when.Age(v.CronJob.CreationTimestamp.Time, now) + " ago"
	if last := v.CronJob.Status.LastSuccessfulTime; last != nil {
		text = "No Job has succeeded for " + when.Age(last.Time, now)
	}
	return fmt.Sprintf("%s. The policy's expectSuccessWithin, %s, has run out.", text, e.Settings().ExpectSuccessWithin.Duration)
}

// claimWarnings tells of the Jobs that Punctual started in alongside mode and has failed to claim.
func claimWarnings(v *cronjob.View, e *explain.Explanation, seen *evidence, now time.Time) (warnings []string) {
	for _, r := range e.Jobs {
		if !r.Unclaimed {
			continue
		}
		refusal := latestWarning(seen.warnings, func(event *corev1.Event) bool {
			return event.InvolvedObject.UID == v.CronJob.UID && event.Reason == "FailedRecord" &&
				slices.Contains(strings.FieldsFunc(event.Message, func(r rune) bool { return strings.ContainsRune(" ,:", r) }), r.Name)
		}, now)
		if len(warnings) < runsShown && (refusal != "" || now.Sub(r.Object.CreationTimestamp.Time) > claimPatience) {
			warnings = append(warnings, strings.TrimSpace(fmt.Sprintf(
				"Job %s is stuck without a controller reference, so the built-in controller will not delete it. %s", r.Name, refusal)))
		}
	}
	return warnings
}

// addStuckJobs tells of the Job that holds a slot, and of Jobs whose Pods cannot start.
func (a *answer) addStuckJobs(v *cronjob.View, e *explain.Explanation, seen *evidence, now time.Time) {
	inTheWay := inTheWayOfASlot(v, e, now)
	for _, r := range slices.Backward(e.Jobs) {
		if !r.Finished.IsZero() {
			continue
		}
		b := &blocker{Job: r.Name, Created: r.Object.CreationTimestamp.In(e.Zone), Warning: latestWarning(seen.warnings, aboutJob(r.Object), now)}
		trouble := cronjob.TroubleOf(r.Object, v.Pods[r.Object.UID], now)
		// A Job with a ready Pod has got past its Warning, and one that retries has started.
		stuck := trouble.State == cronjob.StateStuck || trouble.State == "" && b.Warning != "" && cronjob.MayBeInTrouble(r.Object)
		if trouble.State == cronjob.StateStuck {
			b.Stuck, b.Cause = cronjob.WithCause("It cannot start", trouble.Cause), trouble.Cause
		}
		if stuck || trouble.State != "" {
			a.troubles[b.Job] = trouble
			if stuck || len(a.stuckJobs) == 0 {
				a.toFix = &fault{cause: trouble.Cause, warning: b.Warning, job: r.Object, stuck: stuck}
			}
		}
		switch {
		case b.Job == inTheWay && (stuck || b.Job == e.Ledger.Hold.Job):
			a.Blocker = b
		case stuck && len(a.stuckJobs) < runsShown:
			a.Warnings = append(a.Warnings, b.text(now))
		default:
			continue
		}
		if stuck {
			a.stuckJobs = append(a.stuckJobs, b.Job)
		}
	}
}

// inTheWayOfASlot names the Job that holds the slot that is due, or would hold the next.
func inTheWayOfASlot(v *cronjob.View, e *explain.Explanation, now time.Time) string {
	if e.Ledger.Hold.Job != "" || v.CronJob.Spec.ConcurrencyPolicy == batchv1.ReplaceConcurrent {
		return e.Ledger.Hold.Job
	}
	if e.IgnoresManualJobs() {
		scheduledOnly := v.With(v.CronJob)
		scheduledOnly.Jobs = nil
		for _, r := range e.Jobs {
			if !r.Manual {
				scheduledOnly.Jobs = append(scheduledOnly.Jobs, *r.Object)
			}
		}
		e = scheduledOnly.Explain(now)
	}
	if len(e.InTheWay) == 0 {
		return ""
	}
	return e.InTheWay[0]
}

// aboutJob also takes the events of a Job's Pods, which say why one cannot be scheduled or pulled.
func aboutJob(job *batchv1.Job) func(*corev1.Event) bool {
	return func(event *corev1.Event) bool {
		about := &event.InvolvedObject
		suffix, named := strings.CutPrefix(about.Name, job.Name)
		return about.UID == job.UID || about.Kind == "Pod" && named && podSuffix.MatchString(suffix)
	}
}

func latestWarning(events []corev1.Event, wanted func(*corev1.Event) bool, now time.Time) (text string) {
	var latest time.Time
	var bare string
	for i := range events {
		event := &events[i]
		seen := event.CreationTimestamp.Time
		if event.Series != nil {
			seen = event.Series.LastObservedTime.Time
		} else if !event.LastTimestamp.IsZero() {
			seen = event.LastTimestamp.Time
		}
		if !wanted(event) {
			continue
		}
		described := fmt.Sprintf("%s, %s ago: %s", event.Reason, when.Age(seen, now), event.Message)
		if bareImageError.MatchString(event.Message) {
			bare = described
		} else if !seen.Before(latest) {
			latest, text = seen, described
		}
	}
	return cmp.Or(text, bare)
}
