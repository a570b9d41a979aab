package conformance

import (
	"encoding/json"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

const policyPage = "../../docs/policies.md"

var yamlBlock = regexp.MustCompile("(?s)```yaml\n(.*?)```")

func TestPolicyExamplesInTheDocsApplyAndAreReady(t *testing.T) {
	page, err := os.ReadFile(policyPage)
	check.NoError(t, err)
	onEachDriver(t, func(_ *testing.T, n *namespace) { n.applyExamples(string(page)) })
}

// applyExamples applies the YAML in some Markdown, and waits until all is ready. It returns
// the objects that have no namespace. Those are renamed, and kept to this namespace.
func (n *namespace) applyExamples(markdown string) (applied []clusterObject) {
	n.Helper()
	blocks := yamlBlock.FindAllStringSubmatch(markdown, -1)
	if len(blocks) == 0 {
		n.Fatal("there is no example")
	}
	for _, block := range blocks {
		for document := range strings.SplitSeq(block[1], "\n---\n") {
			var object unstructured.Unstructured
			check.NoError(n, yaml.UnmarshalStrict([]byte(document), &object))
			switch object.GetKind() {
			case cluster.ClusterPolicy.Name:
				applied = append(applied, n.applyConfined(cluster.ClusterPolicy, &object))
			case cluster.Freeze.Name:
				applied = append(applied, n.applyConfined(cluster.Freeze, &object))
			case "CronJobPolicy":
				n.Kubectl(document, "apply", "--filename=-")
				n.AwaitPolicyReady(object.GetName())
			default:
				n.Kubectl(document, "apply", "--filename=-")
			}
		}
	}
	return applied
}

func (n *namespace) applyConfined(kind cluster.Kind, object *unstructured.Unstructured) clusterObject {
	n.Helper()
	o := n.clusterObject(kind, object.GetName())
	object.SetName(o.name)
	path := []string{"spec", "namespaceSelector", "matchExpressions"}
	requirements, _, err := unstructured.NestedSlice(object.Object, path...)
	check.NoError(n, err)
	here := map[string]any{"key": corev1.LabelMetadataName, "operator": string(metav1.LabelSelectorOpIn), "values": []any{n.Namespace}}
	check.NoError(n, unstructured.SetNestedSlice(object.Object, append(requirements, here), path...))
	manifest, err := json.Marshal(object)
	check.NoError(n, err)
	// A server-side apply refuses a field that the schema lacks.
	check.NoError(n, n.Plane.Apply(n.Context(), manifest))
	o.checkIsReady()
	return o
}

func TestPolicyFieldsAreAllInTheDocsAndInKubectlExplain(t *testing.T) {
	harness.Quick(t)
	page, err := os.ReadFile(policyPage)
	check.NoError(t, err)
	n := steady(t, informers)
	for resource, spec := range map[string]reflect.Type{
		v1alpha1.PolicyResource.Resource: reflect.TypeFor[v1alpha1.CronJobPolicySpec](),
		cluster.ClusterPolicy.Resource:   reflect.TypeFor[v1alpha1.ClusterCronJobPolicySpec](),
		cluster.Freeze.Resource:          reflect.TypeFor[v1alpha1.CronJobFreezeSpec](),
	} {
		check.Eventually(t, "the schema of "+resource+" to be published", func() bool {
			schema, err := n.Plane.Client.Discovery().RESTClient().Get().AbsPath("/openapi/v3/apis", v1alpha1.SchemeGroupVersion.String()).
				SetHeader("Accept", "application/json").DoRaw(t.Context())
			return err == nil && strings.Contains(string(schema), "/"+resource)
		})
		explained := n.Kubectl("", "explain", resource+".spec")
		for _, field := range reflect.VisibleFields(spec) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous {
				continue
			}
			if !strings.Contains(string(page), "\n| `"+name+"`") {
				t.Errorf("%s has no row that begins with %s, a field of %s", policyPage, name, resource)
			}
			if !strings.Contains(explained, "\n    "+name+" ") {
				t.Errorf("kubectl explain does not describe %s of %s", name, resource)
			}
		}
	}
}
