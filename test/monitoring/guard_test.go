package monitoring

import (
	"context"
	"fmt"
	"testing"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/punctual-cron/punctual/test/internal/cluster"
)

const labelledNamespace = `
apiVersion: v1
kind: Namespace
metadata: {name: ` + namespace + `, labels: {punctual.dev/take-over: "true"}}
`

func TestAlertsOnAGuardThatIsMissingOrBypassed(t *testing.T) {
	c, err := cluster.Start(t.Context(), cluster.Options{NoControllerManager: true})
	must(t, err)
	t.Cleanup(func() { must(t, c.Stop()) })
	_, err = c.StartControllerManager(cluster.ControllerManagerOptions{Controllers: []string{cluster.BuiltInCronJobController}})
	must(t, err)
	leader, err := c.StartPunctual(cluster.PunctualOptions{Args: []string{"--mode=alongside", "--feature-gates=CronJobControllerV2=true"}})
	must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("Punctual logged:\n%s", leader.Log())
		}
	})
	p := startPrometheus(t, leader)
	exprs := map[string]string{}
	for _, a := range readAlerts(t) {
		exprs[a.Alert] = a.Expr
	}
	p.await(t, "punctual_unguarded_namespaces == 0", "absent("+exprs[guardMissing]+")")

	must(t, c.Apply(t.Context(), []byte(labelledNamespace)))
	p.await(t, exprs[guardMissing])
	tr := newTroubles(t, c)
	tr.cronJob("report", func(*batchv1.CronJobSpec) {})
	tr.owe("report")
	// This also shows that the built-in controller has started.
	awaitActiveJob(t, c, "report")

	must(t, c.ApplyGuard(t.Context(), cluster.BuiltInCronJobUser))
	// Writes count only from 2 s after the guard came.
	p.await(t, "max_over_time(punctual_unguarded_namespaces[4s]) == 0", "absent("+exprs[guardMissing]+")", "absent("+exprs[builtInRunning]+")")

	// Only a controller that names its field manager gets past the guard.
	status := fmt.Appendf(nil, `{"status": {"lastScheduleTime": %q}}`, time.Now().Format(time.RFC3339))
	_, err = c.Client.BatchV1().CronJobs(namespace).Patch(t.Context(), "report", types.MergePatchType, status, metav1.PatchOptions{FieldManager: "other-cron"}, "status")
	must(t, err)
	p.await(t, `ALERTS{alertname="`+builtInRunning+`", alertstate="firing"}`)
}

func awaitActiveJob(t *testing.T, c *cluster.Cluster, name string) {
	must(t, wait.PollUntilContextTimeout(t.Context(), 200*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		cronJob, err := c.Client.BatchV1().CronJobs(namespace).Get(ctx, name, metav1.GetOptions{})
		return err == nil && len(cronJob.Status.Active) > 0, err
	}))
}
