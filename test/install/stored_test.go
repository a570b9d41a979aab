package install

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

// Only an API server can judge the CRDs' bounds and CEL rules, which test/compat leaves out.
func TestTheCRDsAndTheControllerAcceptWhatReleasesStored(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Options: harness.Bare, CRDs: true}).CaseIn(t, "shop")
	client, err := dynamic.NewForConfig(c.Plane.Config)
	check.NoError(t, err)

	judged := map[string]dynamic.ResourceInterface{}
	for kind, resource := range map[string]schema.GroupVersionResource{
		"policy": v1alpha1.PolicyResource, "clusterpolicy": v1alpha1.ClusterPolicyResource,
		"freeze": v1alpha1.FreezeResource, "history": v1alpha1.HistoryResource,
	} {
		files, err := filepath.Glob(root + "/test/compat/testdata/stored/*-" + kind + "-*.json")
		if err != nil || len(files) == 0 {
			t.Fatalf("found no %s (error: %v)", kind, err)
		}
		for _, file := range files {
			var stored unstructured.Unstructured
			check.NoError(t, stored.UnmarshalJSON(check.ReadFile(t, file)))
			// Two releases may have stored the same name.
			name := strings.TrimSuffix(filepath.Base(file), ".json")
			objects := client.Resource(resource).Namespace(stored.GetNamespace())
			checkRestoredWhole(t, objects, name, &stored)
			if kind != "history" {
				judged[name] = objects
			}
		}
	}

	// A policy is ready only if its receivers exist.
	receiver := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(receiver.Close)
	receivers := filepath.Join(c.Plane.Dir, "receivers.yaml")
	check.WriteFile(t, receivers, fmt.Appendf(nil, "receivers: [{name: audit, type: cloudevents, url: %[1]q}, {name: chat, type: slack, url: %[1]q}]", receiver.URL))
	c.StartController("--receivers-file=" + receivers)
	for name, objects := range judged {
		var judgement struct{ Status v1alpha1.CronJobPolicyStatus }
		check.Eventually(t, "Punctual to judge "+name, func() bool {
			object, err := objects.Get(t.Context(), name, metav1.GetOptions{})
			check.NoError(t, err)
			text, err := object.MarshalJSON()
			check.NoError(t, err)
			check.NoError(t, json.Unmarshal(text, &judgement))
			return judgement.Status.ObservedGeneration == object.GetGeneration()
		})
		if !meta.IsStatusConditionTrue(judgement.Status.Conditions, v1alpha1.ConditionReady) {
			t.Errorf("%s is not ready: %+v", name, judgement.Status.Conditions)
		}
	}
}

// checkRestoredWhole creates a stored object again, as a restore from a backup does.
func checkRestoredWhole(t *testing.T, objects dynamic.ResourceInterface, name string, stored *unstructured.Unstructured) {
	delete(stored.Object, "metadata")
	delete(stored.Object, "status")
	stored.SetName(name)
	created, err := objects.Create(t.Context(), stored, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	if err != nil {
		t.Fatalf("%s is refused: %v", name, err)
	}
	created.Object["metadata"] = stored.Object["metadata"]
	if diff := cmp.Diff(stored.Object, created.Object); diff != "" {
		t.Errorf("%s is stored differently (-want +got):\n%s", name, diff)
	}
}
