package runner

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

func TestWhoRunsACronJobInEachMode(t *testing.T) {
	cronJobs := [4]CronJob{{}, {TakenOver: true}, {Guarded: true}, {TakenOver: true, Guarded: true}}
	for mode, want := range map[Mode][4]Runner{
		"":        {PunctualAlone, PunctualAlone, PunctualAlone, PunctualAlone},
		Replace:   {PunctualAlone, PunctualAlone, PunctualAlone, PunctualAlone},
		Alongside: {BuiltIn, PunctualBesideBuiltIn, PunctualAlone, PunctualAlone},
		Shadow:    {BuiltIn, OtherPunctual, OtherPunctual, OtherPunctual},
	} {
		for i, cronJob := range cronJobs {
			if got := Of(cronJob, Scope{Mode: mode}); got != want[i] {
				t.Errorf("in mode %q, the runner of %+v is %d, want %d", mode, cronJob, got, want[i])
			}
		}
	}
}

func TestAControllerRunsOnlyItsShard(t *testing.T) {
	gold := labels.Set{"tier": "gold"}
	scope := Scope{Namespace: "shop", Selector: gold.AsSelector()}
	for _, c := range []struct {
		cronJob CronJob
		want    Runner
	}{
		{CronJob{Namespace: "shop", Labels: gold}, PunctualAlone},
		{CronJob{Namespace: "shop"}, OtherPunctual},
		{CronJob{Namespace: "lab", Labels: gold}, OtherPunctual},
	} {
		if got := Of(c.cronJob, scope); got != c.want {
			t.Errorf("the runner of %+v is %d, want %d", c.cronJob, got, c.want)
		}
	}
}

func TestAControllerOfOneNamespaceDoesNotFollowItsLabel(t *testing.T) {
	if got := Of(CronJob{Namespace: "shop", Guarded: true}, Scope{Mode: Alongside, Namespace: "shop"}); got != BuiltIn {
		t.Errorf("the runner is %d", got)
	}
}
