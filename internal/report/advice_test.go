package report

import (
	"encoding/json"
	"testing"
)

func TestAdviceIsAListOfStringsInJSON(t *testing.T) {
	data, err := json.Marshal([]Step{say("End it."), {Command: &Command{"delete job", "shop", "a b"}}, clusterCommand("punctual unfreeze", "db")})
	if want := `["End it.","kubectl delete job -n shop a b","kubectl punctual unfreeze db"]`; err != nil || string(data) != want {
		t.Errorf("got %s and %v, want %s", data, err, want)
	}
}

func TestACommandTakesFlagsAfterItsVerb(t *testing.T) {
	for want, command := range map[string]Command{
		"kubectl describe resourcequota --context=lab -n shop": {Verb: "describe resourcequota", Namespace: "shop"},
		"kubectl punctual unfreeze db --context=lab":           {Verb: "punctual unfreeze", Args: "db"},
	} {
		if got := command.With("--context=lab"); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
