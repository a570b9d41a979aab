package explain_test

import (
	"slices"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/internal/explain"
)

func TestSelectingRanksPoliciesAsExplainDoes(t *testing.T) {
	var policies []unstructured.Unstructured
	for _, text := range []string{
		"{metadata: {name: c, creationTimestamp: '2030-01-02T00:00:00Z'}, spec: {selector: {}}}",
		"{metadata: {name: b, creationTimestamp: '2030-01-02T00:00:00Z'}, spec: {selector: {matchLabels: {team: a}}}}",
		"{metadata: {name: other-team}, spec: {selector: {matchLabels: {team: b}}}}",
		"{metadata: {name: older, creationTimestamp: '2030-01-01T00:00:00Z'}, spec: {selector: {}}}",
		"{metadata: {name: named, creationTimestamp: '2030-01-03T00:00:00Z'}, spec: {cronJobNames: [report]}}",
		"{metadata: {name: other-name}, spec: {cronJobNames: [export]}}",
	} {
		var policy unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(text), &policy.Object); err != nil {
			t.Fatal(err)
		}
		policies = append(policies, policy)
	}
	cronJob := &batchv1.CronJob{ObjectMeta: metav1.ObjectMeta{Name: "report", Labels: map[string]string{"team": "a"}}}

	// Each round removes the winner.
	for want := []string{"named", "older", "b", "c"}; len(want) > 0; want = want[1:] {
		set := explain.NewPolicySet(policies)
		var got []string
		for i := range set.Selecting(cronJob) {
			got = append(got, policies[i].GetName())
		}
		applied := explain.Explain(cronJob, nil, set, nil, time.Unix(2e9, 0)).PolicyNames()
		if !slices.Equal(got, want) || !slices.Equal(applied, want) {
			t.Fatalf("Selecting gives %q and Explain applies %q; want %q", got, applied, want)
		}
		policies = slices.DeleteFunc(policies, func(p unstructured.Unstructured) bool { return p.GetName() == want[0] })
	}
}
