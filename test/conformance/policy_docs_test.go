package conformance

import (
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

const policyPage = "../../docs/policies.md"

func TestPolicyExamplesInTheDocsApplyAndAreReady(t *testing.T) {
	page, err := os.ReadFile(policyPage)
	must(t, err)
	var examples []string
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllSubmatch(page, -1) {
		examples = append(examples, string(block[1]))
	}
	onEachDriver(t, func(t *testing.T, n *namespace) {
		n.needPolicyCRD()
		n.runKubectl(strings.Join(examples, "---\n"), "apply", "--filename=-")
		names := strings.Fields(n.runKubectl("", "get", "cjp", "--output=jsonpath={.items[*].metadata.name}"))
		if want := strings.Count(string(page), "kind: CronJobPolicy"); len(names) != want || want == 0 {
			t.Fatalf("the page has %d policies, but applying it made %v", want, names)
		}
		for _, name := range names {
			n.checkPolicyIsReady(name)
		}
	})
}

func TestPolicyFieldsAreAllInTheDocsAndInKubectlExplain(t *testing.T) {
	page, err := os.ReadFile(policyPage)
	must(t, err)
	onEachDriver(t, func(t *testing.T, n *namespace) {
		n.needPolicyCRD()
		eventually(t, "the schema to be published", func() bool {
			paths, err := n.plane.Client.Discovery().OpenAPIV3().Paths()
			must(t, err)
			return paths["apis/"+v1alpha1.SchemeGroupVersion.String()] != nil
		})
		explained := n.runKubectl("", "explain", "cjp.spec")
		for _, field := range reflect.VisibleFields(reflect.TypeFor[v1alpha1.CronJobPolicySpec]()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if field.Anonymous {
				continue
			}
			if !strings.Contains(string(page), "| `"+name+"` |") {
				t.Errorf("%s has no row for %s", policyPage, name)
			}
			if !strings.Contains(explained, "\n    "+name+" ") {
				t.Errorf("kubectl explain does not describe %s", name)
			}
		}
	})
}

func (n *namespace) runKubectl(input string, args ...string) string {
	n.t.Helper()
	path, err := n.plane.Kubectl()
	must(n.t, err)
	kubectl := exec.CommandContext(n.t.Context(), path,
		append(args, "--kubeconfig="+n.plane.Kubeconfig, "--namespace="+n.name, "--cache-dir="+n.t.TempDir())...)
	kubectl.Stdin = strings.NewReader(input)
	output, err := kubectl.CombinedOutput()
	if err != nil {
		n.t.Fatalf("kubectl %v: %v\n%s", args, err, output)
	}
	return string(output)
}
