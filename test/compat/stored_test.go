package compat

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
)

const storedDir = "testdata/stored"

// storedKinds has an empty object for each KIND in the names of the files.
var storedKinds = map[string]runtime.Object{
	"policy":        &v1alpha1.CronJobPolicy{},
	"clusterpolicy": &v1alpha1.ClusterCronJobPolicy{},
	"freeze":        &v1alpha1.CronJobFreeze{},
	"history":       &v1alpha1.CronJobHistory{},
}

func storedFiles(t *testing.T, kind string) []string { return glob(t, storedDir, "*-"+kind+"*.json") }

// readObject returns a deep copy, so that a field which that forgets is lost too.
func readObject(t *testing.T, kind, file string) runtime.Object {
	object := storedKinds[kind].DeepCopyObject()
	check.NoError(t, json.Unmarshal(readFile(t, file), object))
	return object.DeepCopyObject()
}

// sameMeaning allows for Go's own spelling of times and durations, and for its leaving out an empty list.
var sameMeaning = cmp.Options{
	cmpopts.AcyclicTransformer("respell", func(text string) string {
		if instant, err := time.Parse(time.RFC3339, text); err == nil {
			return instant.UTC().String()
		}
		if duration, err := time.ParseDuration(text); err == nil {
			return duration.String()
		}
		return text
	}),
	cmpopts.IgnoreMapEntries(func(_ string, value any) bool {
		list, isList := value.([]any)
		return isList && len(list) == 0
	}),
}

func checkSameJSON(t *testing.T, stored, written []byte) {
	t.Helper()
	var want, got any
	check.NoError(t, json.Unmarshal(stored, &want))
	check.NoError(t, json.Unmarshal(written, &got))
	if diff := cmp.Diff(want, got, sameMeaning); diff != "" {
		t.Errorf("it is written back differently (-stored +written):\n%s", diff)
	}
}

func TestStoredObjectsOpenWhole(t *testing.T) {
	opened := len(storedFiles(t, "ledger"))
	set := fieldsSet{}
	for kind := range storedKinds {
		for _, file := range storedFiles(t, kind) {
			opened++
			t.Run(filepath.Base(file), func(t *testing.T) {
				object := readObject(t, kind, file)
				set.note(reflect.ValueOf(object))
				written, err := json.Marshal(object)
				check.NoError(t, err)
				checkSameJSON(t, readFile(t, file), written)
			})
		}
	}
	if all := glob(t, storedDir, "*"); len(all) != opened {
		t.Errorf("only %d of these have a kind in their name: %q", opened, all)
	}
	// Between releases a new field has no file, since no release has stored it.
	if *update {
		for _, file := range storedFiles(t, "ledger") {
			set.note(reflect.ValueOf(readLedger(t, file)))
		}
		for field, isSet := range set {
			if !isSet {
				t.Errorf("no file in %s sets %s", storedDir, field)
			}
		}
	}
}

// An empty list turns the cluster's default off, and a missing one does not.
func TestAStoredEmptyNotifyStaysSet(t *testing.T) {
	policy := readObject(t, "policy", filepath.Join(storedDir, "f66803f-policy-zeros.json")).(*v1alpha1.CronJobPolicy)
	if policy.Spec.Notify == nil {
		t.Error("notify: [] is read as unset")
	}
}

// The plugin decides with the controller's own code.
func TestStoredPoliciesAreInForce(t *testing.T) {
	for _, file := range storedFiles(t, "policy") {
		t.Run(filepath.Base(file), func(t *testing.T) {
			chosen := readObject(t, "policy", file).(*v1alpha1.CronJobPolicy).Spec
			name, team := "report", v1alpha1.LabelValue("none")
			if chosen.Selector != nil {
				team = chosen.Selector.MatchLabels["team"]
			} else {
				name = chosen.CronJobNames[0]
			}
			dir := t.TempDir()
			for resource, list := range map[string]string{
				"cronjobpolicies": `{apiVersion: punctual.dev/v1alpha1, kind: CronJobPolicyList, items: [` + string(readFile(t, file)) + `]}`,
				"cronjobs": `{apiVersion: batch/v1, kind: CronJobList, items: [{spec: {schedule: "30 2 * * *", suspend: true},
					metadata: {namespace: shop, name: ` + name + `, labels: {punctual.dev/take-over: "true", team: ` + string(team) + `}}}]}`,
				"jobs": `{apiVersion: batch/v1, kind: JobList, items: []}`,
			} {
				check.NoError(t, os.WriteFile(filepath.Join(dir, resource+".yaml"), []byte(list), 0o644))
			}
			var why struct {
				State, Summary string
				PolicySpec     map[string]any
			}
			check.NoError(t, json.Unmarshal([]byte(output(t, "kubectl-punctual", "why", name, "-o", "json", "--kubeconfig", serveCluster(t, dir))), &why))
			if why.State == "InvalidPolicy" {
				t.Error(why.Summary)
			}
			var stored struct{ Spec map[string]any }
			check.NoError(t, json.Unmarshal(readFile(t, file), &stored))
			maps.DeleteFunc(why.PolicySpec, func(field string, _ any) bool { return stored.Spec[field] == nil })
			if diff := cmp.Diff(stored.Spec, why.PolicySpec, sameMeaning); diff != "" {
				t.Errorf("another policy is in force (-stored +in force):\n%s", diff)
			}
		})
	}
}

// fieldsSet says, for each field of v1alpha1's types, whether any value sets it.
type fieldsSet map[string]bool

func (set fieldsSet) note(value reflect.Value) {
	switch value.Kind() {
	case reflect.Pointer:
		set.note(value.Elem())
	case reflect.Map, reflect.Slice:
		for _, item := range value.Seq2() {
			set.note(item)
		}
	case reflect.Struct:
		if !strings.HasSuffix(value.Type().PkgPath(), "/api/v1alpha1") {
			return
		}
		for field, fieldValue := range value.Fields() {
			name := value.Type().Name() + "." + field.Name
			set[name] = set[name] || !fieldValue.IsZero()
			set.note(fieldValue)
		}
	}
}
