package install

import (
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

func TestARoleWithoutFinalizersIsNamedAndStillRunsWhereItCan(t *testing.T) {
	t.Parallel()
	for name, enforced := range map[string]bool{"enforced": true, "not enforced": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.Start(t, harness.Options{Options: cluster.Options{NoControllerManager: true, NoOwnerReferenceEnforcement: !enforced}}).CaseIn(t, "default")
			check.NoError(t, c.Plane.Apply(t.Context(), []byte(strings.ReplaceAll(string(check.ReadFile(t, root, "deploy/rbac.yaml")), "cronjobs/finalizers", "cronjobs/unused"))))
			check.Eventually(t, "the right to go", func() bool {
				_, err := c.Try("kubectl auth can-i update cronjobs --subresource=finalizers --as=system:serviceaccount:kube-system:punctual")
				return err != nil
			})
			c.Do("kubectl create cronjob report --image=example --schedule=@yearly")
			c.Patch("report", `{"spec":{"schedule":"@every 10s"}}`)
			punctual := c.StartController()
			check.Contains(t, punctual.Log(), "Running without a permission", "update cronjobs/finalizers")

			want := "SuccessfulCreate"
			if enforced {
				want = "cannot set blockOwnerDeletion"
			}
			check.Eventually(t, "an event with "+want, func() bool { return strings.Contains(c.Do("kubectl get events"), want) })
		})
	}
}
