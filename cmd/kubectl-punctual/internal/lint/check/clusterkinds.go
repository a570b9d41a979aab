package check

import (
	"fmt"
	"time"
	"unicode/utf8"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	model "github.com/punctual-cron/punctual/internal/policy"
	"github.com/punctual-cron/punctual/internal/when"
)

// checkClusterObject repeats the CRDs' schemas, as checkPolicy does.
func checkClusterObject(r *reporter, o *clusterObject, now time.Time) {
	if !r.fromCluster() {
		r.addDecodeErrors()
		checkType(r, o.writtenType, v1alpha1.SchemeGroupVersion.String())
		checkMetadata(r)
		if !r.isSet("spec") {
			r.add(ruleRequired, "spec", "is required")
		}
		checkScope(r, o.scope())
		if o.policy != nil {
			checkClusterPolicy(r, &o.policy.Spec)
		} else {
			checkFreeze(r, &o.freeze.Spec)
		}
	}
	switch errs := model.Decode(&o.untyped).Errors; {
	case len(r.findings) > 0:
		// The controller's own check would mostly repeat these findings.
	case len(errs) > 0:
		r.add(rulePolicy, errs[0].Field, errs[0].Detail)
	case o.conversionErr != nil:
		r.add(rulePolicy, "spec", o.conversionErr.Error())
	case o.freeze != nil:
		warnAboutFreeze(r, &o.freeze.Spec, now)
	}
}

func checkScope(r *reporter, scope *v1alpha1.Scope) {
	checkSelector(r, "spec.namespaceSelector", scope.NamespaceSelector)
	checkSelector(r, "spec.selector", scope.Selector)
}

func checkClusterPolicy(r *reporter, spec *v1alpha1.ClusterCronJobPolicySpec) {
	checkDefaults(r, "spec.defaults", &spec.Defaults)
	checkLimits(r, "spec.limits", spec.Limits)
	checkMaxActiveTotal(r, spec.MaxActiveTotal)
	checkRange(r, "spec.except", len(spec.Except), 0, maxExceptions, " entries")
	for i, holiday := range spec.Except[:min(len(spec.Except), maxExceptions)] {
		checkHoliday(r, item("spec.except", i), holiday)
	}
}

func checkHoliday(r *reporter, path string, holiday v1alpha1.Holiday) {
	const mostDays = 366
	checkDates(r, path, holiday.Date, holiday.From, holiday.To)
	has := func(field string) bool { return r.isSet(path+field) || r.failedToDecode(path+field) }
	if has(".from") != has(".to") || has(".date") == has(".from") {
		r.add(rulePolicy, path, "set either date, or from with to")
	}
	from, fromErr := time.Parse(time.DateOnly, holiday.From)
	to, toErr := time.Parse(time.DateOnly, holiday.To)
	if fromErr == nil && toErr == nil && !to.Before(from.AddDate(0, 0, mostDays)) {
		r.add(ruleValue, path+".to", fmt.Sprintf("must be less than %d days after from", mostDays))
	}
}

func checkFreeze(r *reporter, spec *v1alpha1.CronJobFreezeSpec) {
	checkCronJobNames(r, spec.CronJobNames)
	checkRange(r, "spec.reason", utf8.RuneCountInString(spec.Reason), 0, 256, " characters")
	checkDuration(r, "spec.resumeOver", spec.ResumeOver, 0, 24)
	checkTimes(r, "spec.from", "spec.until")
	if spec.Until.Before(spec.From) {
		r.add(rulePolicy, "spec.until", "must not be before from")
	}
}

func warnAboutFreeze(r *reporter, spec *v1alpha1.CronJobFreezeSpec, now time.Time) {
	switch resumeOver := ptr.Deref(spec.ResumeOver, metav1.Duration{}).Duration; {
	case spec.Until == nil:
		r.add(ruleFreezeEndless, "spec.until", "is not set, so the CronJobs stay frozen until someone ends the freeze")
	case !now.Before(spec.Until.Add(resumeOver)):
		// Until then it still spreads the starts that are owed.
		r.add(ruleFreezeOver, "spec.until", "the freeze ended at "+when.Format(spec.Until.Time, time.UTC)+" and holds nothing; correct the time, or delete it")
	}
}
