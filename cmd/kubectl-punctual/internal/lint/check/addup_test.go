package check_test

import (
	"fmt"
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/check"
)

func TestANoteSaysWhatAddingUpChanges(t *testing.T) {
	const byName, bySelector = "cronJobNames: [report], ", "selector: {}, "
	crons := func(hour int) string {
		entries := make([]string, 9)
		for i := range entries {
			entries[i] = fmt.Sprintf("{cron: %d %d * * *}", i, hour)
		}
		return "except: [" + strings.Join(entries, ", ") + "]"
	}
	for name, c := range map[string]struct {
		label, first, second string
		// report and export are parts of the notes on those CronJobs.
		report, export string
	}{
		"one policy":        {first: byName + "onlyOn: [1B]"},
		"only a conflict":   {first: byName + "priority: 1", second: bySelector + "priority: 2"},
		"only defaults":     {first: byName + "priority: 1", second: bySelector + "missedRuns: RunLatest, maxCatchUp: 10"},
		"already invalid":   {first: byName + "alsoAt: [61 9 * * *]", second: bySelector + "maxCatchUp: 3"},
		"already required":  {label: "required"},
		"a label that fits": {label: "first", first: byName},
		"a calendar":        {first: byName + "priority: 1", second: bySelector + "onlyOn: [1B]", report: "now onlyOn is [1B], from CronJobPolicy/second"},
		"dates": {first: byName + "except: [{date: '2030-05-01'}]", second: bySelector + "except: [{date: '2030-05-01'}, {date: '2030-05-02'}]",
			report: "except has 1 more, from CronJobPolicy/first, CronJobPolicy/second"},
		"a shared limit": {first: byName, second: bySelector + "maxActiveTotal: 2",
			report: "counts toward the maxActiveTotal of CronJobPolicy/second (2)", export: "shares the maxActiveTotal of CronJobPolicy/second with 1 more CronJob"},
		"an invalid second": {first: byName, second: bySelector + "onlyOn: [32W]", report: "no Job starts, because the policy second is invalid"},
		"too many together": {first: byName + crons(1), second: bySelector + crons(2), report: "no Job starts, because its policies and cluster policies together have over 16"},
		"another label":     {label: "yes", first: byName, report: `no Job starts until the policy "yes", which its label names, selects it`},
	} {
		t.Run(name, func(t *testing.T) {
			var policies []unstructured.Unstructured
			for name, spec := range map[string]string{"first": c.first, "second": c.second} {
				var p unstructured.Unstructured
				if err := yaml.Unmarshal([]byte("{metadata: {name: "+name+"}, spec: {"+spec+"}}"), &p.Object); err != nil {
					t.Fatal(err)
				}
				policies = append(policies, p)
			}
			var in check.Input
			in.AddStored([]batchv1.CronJob{
				{ObjectMeta: metav1.ObjectMeta{Name: "report", Labels: map[string]string{v1alpha1.PolicyLabel: c.label}}, Spec: batchv1.CronJobSpec{Schedule: "0 9 * * *"}},
				{ObjectMeta: metav1.ObjectMeta{Name: "export"}, Spec: batchv1.CronJobSpec{Schedule: "0 9 * * *"}},
			}, policies)
			notes := map[string]string{}
			for _, f := range in.Check(now) {
				if f.Check == "policies-add-up" {
					notes[f.Name] += f.Message
				}
			}
			for name, want := range map[string]string{"report": c.report, "export": c.export} {
				if got := notes[name]; !strings.Contains(got, want) || want == "" && got != "" {
					t.Errorf("%s has the note %q, want %q", name, got, want)
				}
			}
		})
	}
}
