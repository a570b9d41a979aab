package plugin

import (
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
	"github.com/punctual-cron/punctual/test/internal/kubelet"
)

// Package ui tests the rest, in a browser.
func TestThePageShowsAFailureAndOnlyToItsToken(t *testing.T) {
	harness.Quick(t)
	const cause = "container main exited with code 1"
	c := steady.Case(t)
	c.CreateOwing("export", harness.MinutesAgo(60), harness.Pods(kubelet.Fail))
	c.AwaitPlugin("why export", cause)
	c.AwaitPlugin("list", "Failing")

	page := c.Plane.ServePage(t, "-n", c.Namespace)
	check.Contains(t, check.GetOK(t, page.Address), "In trouble now", "export", "Failing", cause)
	check.Contains(t, check.GetOK(t, page.Address+"cronjobs/"+c.Namespace+"/export"), cause, "kubectl punctual logs")

	if status, body := check.Get(t, strings.TrimSuffix(page.Address, path.Base(page.Address)+"/")); status != http.StatusForbidden || strings.Contains(body, "export") {
		t.Errorf("with no token, the answer is %d: %s", status, body)
	}
}
