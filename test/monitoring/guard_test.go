package monitoring

import (
	"fmt"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestAlertsOnAGuardThatIsMissingOrBypassed(t *testing.T) {
	harness.Slow(t)
	tr := newTroubles(t, harness.Options{Options: harness.Bare, BuiltIn: true})
	leader := tr.StartController(harness.Alongside)
	p := startPrometheus(t, leader)
	exprs := map[string]string{}
	for _, a := range readAlerts(t) {
		exprs[a.Alert] = a.Expr
	}
	p.await(t, "punctual_unguarded_namespaces == 0", "absent("+exprs[guardMissing]+")")

	tr.Label(`{"punctual.dev/take-over":"true"}`)
	p.await(t, exprs[guardMissing])
	tr.cronJob("report")
	tr.owe("report")
	// This also shows that the built-in controller has started.
	check.Eventually(t, "an active Job", func() bool { return len(tr.Get("report").Status.Active) > 0 })

	check.NoError(t, tr.Plane.ApplyGuard(t.Context(), cluster.BuiltInCronJobUser))
	// Writes count only from 2 s after the guard came.
	p.await(t, "max_over_time(punctual_unguarded_namespaces[4s]) == 0", "absent("+exprs[guardMissing]+")", "absent("+exprs[builtInRunning]+")")

	// Only a controller that names its field manager gets past the guard.
	status := fmt.Appendf(nil, `{"status": {"lastScheduleTime": %q}}`, time.Now().Format(time.RFC3339))
	_, err := tr.CronJobs().Patch(t.Context(), "report", types.MergePatchType, status, metav1.PatchOptions{FieldManager: "other-cron"}, "status")
	check.NoError(t, err)
	p.await(t, `ALERTS{alertname="`+builtInRunning+`", alertstate="firing"}`)
}
