package check

import (
	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/crd"
)

func checkPolicy(r *reporter, p *policy, searches *searchCache) {
	spec := &p.object.Spec
	if !r.fromCluster() {
		r.addDecodeErrors()
		checkType(r, p.object.TypeMeta, v1alpha1.SchemeGroupVersion.String())
		checkMetadata(r)
		checkSchema(r, crd.Policy())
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
