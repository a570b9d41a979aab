package check

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
	"github.com/punctual-cron/punctual/controller"
)

// These repeat the CRD's schema, since evaluating it would link a CEL
// interpreter. A test in test/plugin holds them to the API server's verdicts.
var (
	cronJobName  = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]{0,50}[a-z0-9])?$`)
	spreadText   = regexp.MustCompile(`^([0-9]{1,6}[hms]){1,3}$`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]{0,252}$`)
)

const maxSpread = 744 * time.Hour

func (p *policy) check() {
	if !p.stored() {
		p.addFaults()
		p.checkType(p.APIVersion, p.Kind, v1alpha1.SchemeGroupVersion.String())
		p.checkMetadata()
		p.checkChoosing()
		p.checkSettings()
		p.checkCalendar()
	}
	// The controller would mostly repeat what is already said.
	if len(p.findings) > 0 {
		return
	}
	if p.decodeErr != nil {
		p.add(rulePolicy, "spec", p.decodeErr.Error())
	} else if err := controller.ValidatePolicy(p.CronJobPolicy); err != nil {
		path, problem, _ := strings.Cut(err.Error(), ": ")
		p.add(rulePolicy, path, problem)
	} else {
		for i, expression := range p.Spec.AlsoAt {
			p.warnOfExpression(item("spec.alsoAt", i), expression)
		}
	}
}

func (p *policy) checkChoosing() {
	const names, selector = "spec.cronJobNames", "spec.selector"
	if p.source.Has(names) == p.source.Has(selector) && !p.undecoded(names) && !p.undecoded(selector) {
		p.add(rulePolicy, "spec", "set exactly one of cronJobNames and selector")
	}
	p.between(names, len(p.Spec.CronJobNames), 1, 256, " entries")
	seen := map[string]bool{}
	for i, name := range p.Spec.CronJobNames {
		if !cronJobName.MatchString(name) {
			p.add(ruleName, item(names, i), quote(name)+" cannot be a CronJob's name")
		} else if seen[name] {
			p.add(ruleName, item(names, i), quote(name)+" is listed twice")
		}
		seen[name] = true
	}
	if p.Spec.Selector != nil {
		p.checkSelector(p.Spec.Selector)
	}
}

func (p *policy) checkSelector(selector *v1alpha1.Selector) {
	const labels, expressions = "spec.selector.matchLabels", "spec.selector.matchExpressions"
	p.between(labels, len(selector.MatchLabels), 0, 32, " entries")
	for _, key := range slices.Sorted(maps.Keys(selector.MatchLabels)) {
		p.checkLabel(manifest.Entry(labels, key), key, string(selector.MatchLabels[key]))
	}
	p.between(expressions, len(selector.MatchExpressions), 0, 32, " entries")
	for i, requirement := range selector.MatchExpressions {
		path := item(expressions, i)
		p.checkLabel(path+".key", requirement.Key, "")
		p.oneOf(path+".operator", string(requirement.Operator), "In", "NotIn", "Exists", "DoesNotExist")
		p.between(path+".values", len(requirement.Values), 0, 64, " entries")
		// The controller's own check covers the values, and whether the operator takes any.
	}
}

func (p *policy) checkSettings() {
	spec := &p.Spec
	p.enum("spec.missedRuns", string(spec.MissedRuns), "RunLatest", "Skip", "RunAll")
	p.enum("spec.onResume", string(spec.OnResume), "CatchUp", "Skip")
	p.enum("spec.whenBlocked", string(spec.WhenBlocked), "Wait", "Skip")
	p.enum("spec.replace", string(spec.Replace), "Immediately", "AfterTermination")
	p.enum("spec.manualJobs", string(spec.ManualJobs), "Count", "Ignore")
	p.between("spec.maxCatchUp", int(spec.MaxCatchUp), 1, 1000, "")
	p.between("spec.maxActive", int(spec.MaxActive), 1, 1000, "")
	p.between("spec.stopAfterFailures", int(spec.StopAfterFailures), 1, 1000, "")
	if spec.MissedRuns == v1alpha1.MissedRunsRunAll && spec.WhenBlocked == v1alpha1.WhenBlockedSkip {
		p.add(rulePolicy, "spec.whenBlocked", "Skip cannot go with missedRuns: RunAll, which runs every slot")
	}
	if spec.Spread != nil && (!spreadText.MatchString(p.source.Text("spec.spread")) || spec.Spread.Duration > maxSpread) {
		p.add(ruleValue, "spec.spread", "must be whole hours, minutes and seconds up to 744h, such as 90s, 5m or 1h30m")
	}
	if p.source.Has("spec.scheduledTimeEnv") && !variableName.MatchString(spec.ScheduledTimeEnv) {
		p.add(ruleValue, "spec.scheduledTimeEnv", "must be up to 253 letters, digits and _, and not begin with a digit")
	}
}

func (p *policy) enum(path, value string, allowed ...string) {
	if p.source.Has(path) {
		p.oneOf(path, value, allowed...)
	}
}

// between checks a number, or with a unit a length, if the field is set.
func (p *policy) between(path string, value, least, most int, unit string) {
	if p.source.Has(path) && (value < least || value > most) {
		p.add(ruleValue, path, fmt.Sprintf("must be from %d to %d%s, not %d", least, most, unit, value))
	}
}
