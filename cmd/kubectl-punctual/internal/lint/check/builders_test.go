package check_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/check"
	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

// Europe's next changes are on 31 March and 27 October.
var now = time.Date(2030, time.January, 15, 12, 0, 0, 0, time.UTC)

const plain = `apiVersion: batch/v1
kind: CronJob
metadata:
  name: report
spec:
  schedule: "0 9 * * *"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
          - name: main
            image: report:1
`

// edit replaces text in the plain CronJob.
func edit(oldNew ...string) string { return strings.NewReplacer(oldNew...).Replace(plain) }

// scheduled has its schedule on line 6, and more of its spec from line 7.
func scheduled(expression string, spec ...string) string {
	return edit(`"0 9 * * *"`, strings.Join(append([]string{fmt.Sprintf("%q", expression)}, spec...), "\n  "))
}

// policy has five lines before its spec's fields.
func policy(name string, spec ...string) string {
	return "apiVersion: punctual.dev/v1alpha1\nkind: CronJobPolicy\nmetadata:\n  name: " + name + "\nspec:\n  " + strings.Join(spec, "\n  ") + "\n"
}

func governed(cronJob string, spec ...string) string {
	return cronJob + "---\n" + policy("p", append([]string{"cronJobNames: [report]"}, spec...)...)
}

func inNamespace(manifest, namespace string) string {
	return strings.Replace(manifest, "metadata:", "metadata:\n  namespace: "+namespace, 1)
}

func load(t testing.TB, text string) *check.Input {
	t.Helper()
	objects, err := manifest.Read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	var in check.Input
	for _, object := range objects {
		in.AddManifest("file", object, "")
	}
	return &in
}

type example struct {
	name, manifest string
	// want lists each finding as check:line, in sorted order.
	want string
	// says is part of one of the messages, with its field.
	says string
}

func run(t *testing.T, examples []example) {
	t.Helper()
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			var found, messages []string
			for _, f := range load(t, e.manifest).Check(now) {
				found = append(found, fmt.Sprintf("%s:%d", f.Check, f.Line))
				messages = append(messages, f.Field+": "+f.Message)
			}
			slices.Sort(found)
			if got, said := strings.Join(found, " "), strings.Join(messages, "\n"); got != e.want || !strings.Contains(said, e.says) {
				t.Errorf("got %q, want %q saying %q; messages:\n%s", got, e.want, e.says, said)
			}
		})
	}
}
