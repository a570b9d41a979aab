package check

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/crd"
	model "github.com/punctual-cron/punctual/internal/policy"
	"github.com/punctual-cron/punctual/internal/when"
)

func checkClusterObject(r *reporter, o *clusterObject, now time.Time) {
	if !r.fromCluster() {
		r.addDecodeErrors()
		checkType(r, o.writtenType, v1alpha1.SchemeGroupVersion.String())
		checkMetadata(r)
		if o.policy != nil {
			checkSchema(r, crd.ClusterPolicy())
		} else {
			checkSchema(r, crd.Freeze())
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

func warnAboutFreeze(r *reporter, spec *v1alpha1.CronJobFreezeSpec, now time.Time) {
	switch resumeOver := ptr.Deref(spec.ResumeOver, metav1.Duration{}).Duration; {
	case spec.Until == nil:
		r.add(ruleFreezeEndless, "spec.until", "is not set, so the CronJobs stay frozen until someone ends the freeze")
	case !now.Before(spec.Until.Add(resumeOver)):
		// Until then it still spreads the starts that are owed.
		r.add(ruleFreezeOver, "spec.until", "the freeze ended at "+when.Format(spec.Until.Time, time.UTC)+" and holds nothing; correct the time, or delete it")
	}
}
