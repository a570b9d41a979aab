package chaos

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/punctual-cron/punctual/schedule"
	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

func TestNoFieldIsDroppedWhileTheServersVersionIsUnknown(t *testing.T) {
	t.Parallel()
	// Only the Job template's spec has a field of this name.
	const anchor, added = `"template":{`, `"futureField":"kept",`
	var kept, dropped atomic.Int64
	newField := proxy.Rewrite(nil, func(request, reply string) string {
		var job struct{ Spec struct{ FutureField string } }
		switch {
		case request == "":
			return strings.Replace(reply, anchor, added+anchor, 1)
		case json.Unmarshal([]byte(request), &job) == nil && job.Spec.FutureField == "kept":
			kept.Add(1)
		default:
			dropped.Add(1)
		}
		return reply
	})

	s := newScenario(t)
	r := s.launch(proxy.Fault{
		On: func(r proxy.Request) bool {
			return r.Path == "/version" || proxy.JobCreates(r) || r.Method == http.MethodGet && r.Resource == "cronjobs" && r.Name != ""
		},
		Act: func(request *http.Request, forward proxy.Forward) (*http.Response, error) {
			if request.URL.Path == "/version" {
				return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
			}
			return newField.Act(request, forward)
		},
	}, harness.NoElection)
	r.AwaitReady()
	f := s.create(fleet{namespace: "newer", count: 5, every: schedule.MinInterval})
	check.Eventually(s, "the creates", func() bool { return kept.Load()+dropped.Load() >= int64(f.count) })
	s.injected(r.count(proxy.Faulted, func(r proxy.Request) bool { return r.Path == "/version" }), "requests for the version refused")
	if dropped.Load() > 0 {
		t.Fatalf("%d Jobs were posted without the field", dropped.Load())
	}
	s.finish()
}
