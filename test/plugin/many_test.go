package plugin

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/punctual-cron/punctual/test/internal/check"
	"github.com/punctual-cron/punctual/test/internal/harness"
)

const many = 5000

var commonSchedules = []string{"0 * * * *", "0 0 * * *", "*/15 * * * *", "0 0 * * *", "30 2 * * *", "0 */6 * * *", "*/5 9-17 * * *", "0 3 * * *"}

func TestManyCronJobsTakeAFewLists(t *testing.T) {
	harness.Slow(t)
	c := harness.Start(t, harness.Options{Options: harness.Bare, CRDs: true}).CaseIn(t, "many")
	var creates errgroup.Group
	creates.SetLimit(16)
	for i := range many {
		creates.Go(func() error {
			cronJob := harness.NewCronJob(fmt.Sprint("task-", i), commonSchedules[i%len(commonSchedules)])
			cronJob.Labels = map[string]string{"set": "many"}
			_, err := c.CronJobs().Create(c.Context(), cronJob, metav1.CreateOptions{})
			return err
		})
	}
	check.NoError(c, creates.Wait())

	server, requests := countingProxy(c)
	// Ten pages of CronJobs, one more if others follow the last, and one each of Jobs, policies,
	// cluster policies, freezes, Leases and Namespaces.
	wantFewRequests := func(command string) {
		if got := requests.Swap(0); got < 16 || got > 17 {
			c.Errorf("%s made %d requests", command, got)
		}
	}
	if got := len(harness.PluginJSON[[]struct{ Name string }](c, "list -A -l set=many --server "+server)); got != many {
		c.Errorf("list gave %d CronJobs", got)
	}
	wantFewRequests("list")
	c.RunPlugin(0, "load -A -l set=many --server "+server, "of 5000 CronJobs", "00:00 (3125)")
	wantFewRequests("load")
	c.RunPlugin(0, "check-rollback -A -l set=many --server "+server, "Of 5000 CronJobs")
	wantFewRequests("check-rollback")
	c.RunPlugin(0, "load -A -l set=many --spread 15m", "in place of 3125")
}

func countingProxy(c *harness.Case) (string, *atomic.Int64) {
	target, err := url.Parse(c.Plane.Config.Host)
	check.NoError(c, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport, err = rest.TransportFor(c.Plane.Config)
	check.NoError(c, err)
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		proxy.ServeHTTP(w, r)
	}))
	c.Cleanup(server.Close)
	return server.URL, &requests
}
