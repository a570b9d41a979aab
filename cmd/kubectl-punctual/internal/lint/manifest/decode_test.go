package manifest_test

import (
	"strings"
	"testing"

	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

// This fails when k8s.io/api gains a type of field that Decode does not know.
func TestEveryFieldOfACronJobIsDecoded(t *testing.T) {
	var want, got batchv1.CronJob
	randfill.NewWithSeed(1).NilChance(0).NumElements(1, 1).Funcs(
		func(s *string, _ randfill.Continue) { *s = "text" },
		func(q *resource.Quantity, _ randfill.Continue) { *q = resource.MustParse("1Gi") },
		func(p *intstr.IntOrString, _ randfill.Continue) { *p = intstr.FromInt32(80) },
		func(f *metav1.FieldsV1, _ randfill.Continue) { *f = metav1.FieldsV1{} },
		func(m *[]metav1.ManagedFieldsEntry, _ randfill.Continue) { *m = nil },
		func(at *metav1.Time, _ randfill.Continue) { *at = metav1.Unix(1e9, 0) },
	).Fill(&want)
	text, err := yaml.Marshal(&want)
	if err != nil {
		t.Fatal(err)
	}
	objects, err := manifest.Read(strings.NewReader(string(text)))
	if err != nil {
		t.Fatal(err)
	}
	if faults := manifest.Decode(objects[0], &got).Faults; len(faults) > 0 || !equality.Semantic.DeepEqual(&got, &want) {
		t.Errorf("it was not read back as written; faults: %v", faults)
	}
}

func FuzzEveryFaultHasALine(f *testing.F) {
	f.Add(cleanYAML + "  suspend: 1\n")
	f.Add(cleanJSON)
	f.Add("a: &a {b: 1}\nspec: {<<: *a}\n")
	f.Fuzz(func(t *testing.T, text string) {
		objects, _ := manifest.Read(strings.NewReader(text))
		for _, object := range objects {
			for _, fault := range manifest.Decode(object, &batchv1.CronJob{}).Faults {
				if fault.Line < 1 {
					t.Errorf("no line in %+v", fault)
				}
			}
		}
	})
}
