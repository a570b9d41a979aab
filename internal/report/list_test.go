package report

import (
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/internal/explain"
	"github.com/punctual-cron/punctual/internal/policy"
)

func TestAMissThatWasAskedForIsNoMishap(t *testing.T) {
	for _, c := range []struct {
		reason      v1alpha1.Reason
		whenBlocked v1alpha1.WhenBlocked
		isMishap    bool
	}{
		{"Suspended", "", false}, {"Skipped", "", false}, {"CatchUpLimit", "", false},
		{"Blocked", "Skip", false}, {"Blocked", "Wait", true}, {"Superseded", "Skip", true},
	} {
		own := policy.NewPolicy(&v1alpha1.CronJobPolicy{Spec: v1alpha1.CronJobPolicySpec{WhenBlocked: c.whenBlocked}})
		e := &explain.Explanation{Choice: policy.Set{Own: []*policy.Policy{own}}.Merge()}
		e.Ledger.Misses = []v1alpha1.Miss{{Reason: c.reason, Last: time.Unix(1e9, 0)}}
		if got := !lastMishap(e).IsZero(); got != c.isMishap {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestOnlyAHoldThatNeedsSomebodyIsTrouble(t *testing.T) {
	for state, want := range map[State]Health{
		"Suspended": Held, "Frozen": Held, "Blocked": Held, StateNoSlots: Held,
		"TooManyFailures": InTrouble, "Refused": InTrouble, "InvalidPolicy": InTrouble, "ALaterReleases": InTrouble, StateFailing: InTrouble,
	} {
		if got := (&Line{State: state}).Health(); got != want {
			t.Errorf("%s has the health %d, want %d", state, got, want)
		}
	}
}
