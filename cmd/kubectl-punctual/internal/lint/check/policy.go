package check

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

// These repeat the CRD's schema, since evaluating it would link a CEL
// interpreter. A test in test/plugin compares them with the API server's answers.
var (
	cronJobName  = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]{0,50}[a-z0-9])?$`)
	receiverName = regexp.MustCompile(`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$`)
	durationText = regexp.MustCompile(`^([0-9]{1,6}[hms]){1,3}$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,252}$`)
)

func checkPolicy(r *reporter, p *policy, searches *searchCache) {
	spec := &p.object.Spec
	if !r.fromCluster() {
		r.addDecodeErrors()
		checkType(r, p.object.TypeMeta, v1alpha1.SchemeGroupVersion.String())
		checkMetadata(r)
		checkSelection(r, spec)
		checkSettings(r, spec)
		checkCalendar(r, &spec.Calendar)
	}
	switch {
	case len(r.findings) > 0:
		// The controller's own check would mostly repeat these findings.
	case p.conversionErr != nil:
		r.add(rulePolicy, "spec", p.conversionErr.Error())
	case len(p.validationErrs) > 0:
		r.add(rulePolicy, p.validationErrs[0].Field, p.validationErrs[0].Detail)
	default:
		for i, expression := range spec.AlsoAt {
			warnAboutExpression(r, item("spec.alsoAt", i), expression)
		}
		warnAboutMonths(r, "spec.except", settings{spec: *spec}, searches.monthsWithoutDay(p))
	}
}

func checkSelection(r *reporter, spec *v1alpha1.CronJobPolicySpec) {
	const names, selector = "spec.cronJobNames", "spec.selector"
	if r.isSet(names) == r.isSet(selector) && !r.failedToDecode(names) && !r.failedToDecode(selector) {
		r.add(rulePolicy, "spec", "set exactly one of cronJobNames and selector")
	}
	checkCronJobNames(r, spec.CronJobNames)
	checkSelector(r, selector, spec.Selector)
}

func checkCronJobNames(r *reporter, cronJobNames []string) {
	const names = "spec.cronJobNames"
	checkRange(r, names, len(cronJobNames), 1, 256, " entries")
	seen := map[string]bool{}
	for i, name := range cronJobNames {
		if !cronJobName.MatchString(name) {
			r.add(ruleName, item(names, i), quote(name)+" cannot be a CronJob's name")
		} else if seen[name] {
			r.add(ruleName, item(names, i), quote(name)+" is listed twice")
		}
		seen[name] = true
	}
}

func checkSelector(r *reporter, parent string, selector *v1alpha1.Selector) {
	if selector == nil {
		return
	}
	labels, expressions := parent+".matchLabels", parent+".matchExpressions"
	checkRange(r, labels, len(selector.MatchLabels), 0, 32, " entries")
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		checkLabel(r, manifest.Entry(labels, key), key, string(selector.MatchLabels[key]))
	}
	checkRange(r, expressions, len(selector.MatchExpressions), 0, 32, " entries")
	for i, requirement := range selector.MatchExpressions {
		path := item(expressions, i)
		checkLabel(r, path+".key", requirement.Key, "")
		checkOneOf(r, path+".operator", string(requirement.Operator), "In", "NotIn", "Exists", "DoesNotExist")
		checkRange(r, path+".values", len(requirement.Values), 0, 64, " entries")
		// The controller's own check covers the values, and whether the operator takes any.
	}
}

func checkSettings(r *reporter, spec *v1alpha1.CronJobPolicySpec) {
	checkOptionalOneOf(r, "spec.missedRuns", string(spec.MissedRuns), "RunLatest", "Skip", "RunAll")
	checkOptionalOneOf(r, "spec.onResume", string(spec.OnResume), "CatchUp", "Skip")
	checkOptionalOneOf(r, "spec.whenBlocked", string(spec.WhenBlocked), "Wait", "Skip")
	checkOptionalOneOf(r, "spec.replace", string(spec.Replace), "Immediately", "AfterTermination")
	checkOptionalOneOf(r, "spec.manualJobs", string(spec.ManualJobs), "Count", "Ignore")
	checkRange(r, "spec.maxCatchUp", int(spec.MaxCatchUp), 1, 1000, "")
	checkMaxActiveTotal(r, spec.MaxActiveTotal)
	if spec.MissedRuns == v1alpha1.MissedRunsRunAll && spec.WhenBlocked == v1alpha1.WhenBlockedSkip {
		r.add(rulePolicy, "spec.whenBlocked", "Skip cannot go with missedRuns: RunAll, which runs every slot")
	}
	checkDefaults(r, "spec", &v1alpha1.Defaults{
		Spread: spec.Spread, MaxActive: spec.MaxActive, Timeout: spec.Timeout, StartTimeout: spec.StartTimeout, Priority: spec.Priority,
		StopAfterFailures: spec.StopAfterFailures, ExpectSuccessWithin: spec.ExpectSuccessWithin, Notify: spec.Notify,
	})
	if r.isSet("spec.scheduledTimeEnv") && !variableName.MatchString(spec.ScheduledTimeEnv) {
		r.add(ruleValue, "spec.scheduledTimeEnv", "must be up to 253 letters, digits and _, and not begin with a digit")
	}
}

// checkDefaults checks the fields that a CronJobPolicy shares with a cluster policy's defaults.
func checkDefaults(r *reporter, parent string, fields *v1alpha1.Defaults) {
	checkLimits(r, parent, v1alpha1.Limits{MaxActive: fields.MaxActive, Timeout: fields.Timeout, Priority: fields.Priority})
	checkRange(r, parent+".stopAfterFailures", int(fields.StopAfterFailures), 1, 1000, "")
	checkDuration(r, parent+".spread", fields.Spread, 0, 744)
	checkDuration(r, parent+".startTimeout", fields.StartTimeout, time.Second, 744)
	checkDuration(r, parent+".expectSuccessWithin", fields.ExpectSuccessWithin, time.Second, 9600)
	checkNotify(r, parent+".notify", fields.Notify)
}

// checkLimits checks those of them that a cluster policy's limits have too.
func checkLimits(r *reporter, parent string, fields v1alpha1.Limits) {
	checkRange(r, parent+".maxActive", int(fields.MaxActive), 1, 1000, "")
	checkDuration(r, parent+".timeout", fields.Timeout, time.Second, 744)
	if fields.Priority != nil {
		checkRange(r, parent+".priority", int(*fields.Priority), -1000, 1000, "")
	}
}

func checkMaxActiveTotal(r *reporter, total int32) {
	checkRange(r, "spec.maxActiveTotal", int(total), 1, 100_000, "")
}

func checkDuration(r *reporter, path string, value *metav1.Duration, least time.Duration, mostHours int) {
	if value == nil || durationText.MatchString(r.source.written.Text(path)) && value.Duration >= least && value.Hours() <= float64(mostHours) {
		return
	}
	from := "up"
	if least > 0 {
		from = "from " + least.String()
	}
	r.add(ruleValue, path, fmt.Sprintf("must be whole hours, minutes and seconds %s to %dh, such as 90s, 5m or 1h30m", from, mostHours))
}

// checkNotify cannot tell whether a receiver exists: only the controller has that file.
func checkNotify(r *reporter, path string, notify []v1alpha1.Notification) {
	const maxReceivers, maxWhen = 4, 6
	checkRange(r, path, len(notify), 0, maxReceivers, " entries")
	for i, entry := range notify[:min(len(notify), maxReceivers)] {
		receiver, when := item(path, i)+".receiver", item(path, i)+".when"
		switch {
		case !r.isSet(receiver):
			r.add(ruleRequired, receiver, "must name a receiver")
		case !receiverName.MatchString(entry.Receiver):
			r.add(ruleName, receiver, quote(entry.Receiver)+" cannot be a receiver's name, which is up to 63 lower-case letters, digits and inner hyphens")
		case slices.ContainsFunc(notify[:i], func(other v1alpha1.Notification) bool { return other.Receiver == entry.Receiver }):
			r.add(ruleName, receiver, quote(entry.Receiver)+" is listed twice")
		}
		checkRange(r, when, len(entry.When), 1, maxWhen, " entries")
		for j, value := range entry.When[:min(len(entry.When), maxWhen)] {
			checkOneOf(r, item(when, j), string(value), "Started", "Succeeded", "Failed", "Missed", "NoRecentSuccess", "Recovered")
			if slices.Contains(entry.When[:j], value) {
				r.add(ruleValue, item(when, j), quote(string(value))+" is listed twice")
			}
		}
	}
}
