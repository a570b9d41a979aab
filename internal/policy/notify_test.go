package policy

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

func TestTheLowestAfterFailuresOfThoseThatWantFailuresWins(t *testing.T) {
	after := func(count int32, when ...v1alpha1.When) v1alpha1.Notification {
		return v1alpha1.Notification{AfterFailures: count, When: when}
	}
	for _, c := range []struct {
		a, b v1alpha1.Notification
		want int32
	}{{after(3), after(2), 2}, {after(3), after(0), 0}, {after(3), after(0, v1alpha1.WhenStarted), 3}} {
		if one, other := addUpNotification(c.a, c.b), addUpNotification(c.b, c.a); one.AfterFailures != c.want || other.AfterFailures != c.want {
			t.Errorf("%+v gives %+v and %+v", c, one, other)
		}
	}
}

func TestAPolicyThatCannotBeReadStillNamesItsReceiver(t *testing.T) {
	o := Decode(&unstructured.Unstructured{Object: map[string]any{"kind": string(KindPolicy), "spec": map[string]any{
		"notAfter": "tomorrow", "selector": map[string]any{}, "notify": []any{map[string]any{"receiver": "ops"}},
	}}})
	if notify := (Set{Own: []*Policy{o.Own}}).Merge().Settings().Notify; len(o.Errors) == 0 || len(notify) != 1 {
		t.Errorf("it has the errors %v and the receivers %v", o.Errors, notify)
	}
}
