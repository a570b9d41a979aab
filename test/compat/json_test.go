package compat

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

// pluginRuns make the JSON fields appear. Each is a command line, split at spaces, under
// the cluster that it runs on. The manual promises every field, though it names only a few.
var pluginRuns = map[string][]string{
	"testdata/cluster": {
		"status",
		"list",
		"why blocked --at 2020-01-02T00:00:00Z",
		"why mislabelled",
		"next plain",
		"load --spread 10m",
		"check-rollback",
		"trigger plain --dry-run",
		"backfill plain --from 2020-01-01 --to 2020-01-02 --dry-run",
		"suspend --all --dry-run",
		"resume --all --dry-run",
		"resume frozen --dry-run",
		"take-over --all --dry-run",
		"give-back --all --dry-run",
		"lint -f testdata/faulty.yaml",
		"lint -f testdata/faulty.yaml --ignore invalid-schedule",
		// The server refuses these four, so they print an error field.
		"suspend plain",
		"resume frozen",
		"take-over plain",
		"give-back blocked",
	},
	"testdata/abandoned": {"list", "why report"},
	"testdata/fleet": {
		"list",
		"status",
		"status -n shop",
		"why report --at 2020-01-01T00:00:30Z",
		"why stuck",
		"why backup",
		"why contested",
		"load --spread 10m",
		"check-rollback",
		"history",
		"history --by-day",
		"freeze -A --from 2100-01-01 --until 2100-01-02 --reason Upgrade --dry-run",
		"unfreeze disks --dry-run",
		"give-back namespace/shop --dry-run",
		"take-over namespace/lab --dry-run",
		"give-back alone --dry-run",
		"lint",
		// The server refuses these.
		"give-back namespace/shop",
		"take-over namespace/lab",
	},
}

// addJSON adds the path and type of each value.
func (f facts) addJSON(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			f.addJSON(path+"."+name, field)
		}
	case []any:
		for _, item := range value {
			f.addJSON(path+"[]", item)
		}
	case string:
		if _, err := time.Parse(time.RFC3339, value); err == nil {
			f.add("%s time", path)
		} else {
			f.add("%s string", path)
		}
	case float64:
		f.add("%s number", path)
	case bool:
		f.add("%s boolean", path)
	}
}

func TestPluginOutputForScripts(t *testing.T) {
	offered := facts{}
	for dir, lines := range pluginRuns {
		kubeconfig := serveCluster(t, dir)
		for _, line := range lines {
			offered.addRun(t, kubeconfig, strings.Fields(line))
		}
	}
	kubeconfig := serveCluster(t, "testdata/fleet")
	for _, line := range []string{"history -o csv", "history --by-day -o csv"} {
		offered.addColumns(line, output(t, "kubectl-punctual", append(strings.Fields(line), "--kubeconfig", kubeconfig)...))
	}
	checkNothingLost(t, "plugin-json.txt", offered)
}

func (f facts) addRun(t *testing.T, kubeconfig string, args []string) {
	cmd := command(t, "kubectl-punctual", append(args, "-o", "json", "--kubeconfig", kubeconfig)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	// Some exit with 1, and still print their JSON.
	out, exitErr := cmd.Output()
	var printed any
	if err := json.Unmarshal(out, &printed); err != nil {
		t.Errorf("%s printed no JSON (%v, %v):\n%s", args, exitErr, err, &stderr)
	}
	if object, ok := printed.(map[string]any); ok && object["kind"] != nil {
		// The fields of a Kubernetes object are not ours to promise.
		f.add("%s prints a %s", args[0], object["kind"])
		return
	}
	f.addJSON(args[0]+" $", printed)
}

func (f facts) addColumns(commandLine, csv string) {
	header, _, _ := strings.Cut(csv, "\n")
	for i, name := range strings.Split(strings.TrimSpace(header), ",") {
		f.add("%s has %s in column %d", commandLine, name, i+1)
	}
}
