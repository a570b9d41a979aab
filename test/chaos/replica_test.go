package chaos

import (
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/punctual-cron/punctual/test/internal/cluster"
	"github.com/punctual-cron/punctual/test/internal/proxy"
)

const (
	// noElection spares a test the wait for a dead leader's Lease.
	noElection = "--leader-elect=false"
	// fewWorkers, with slowCreates, makes even a small burst last long enough to be hit.
	fewWorkers = "--concurrent-cron-job-syncs=4"
)

var slowCreates = proxy.Delay(proxy.JobCreates, 200*time.Millisecond)

// replica is one process, with a proxy that only it uses.
type replica struct {
	*cluster.Punctual
	*proxy.Proxy
	s *scenario
}

// start returns a replica that is ready.
func (s *scenario) start(args ...string) *replica {
	s.t.Helper()
	r := s.launch(proxy.Fault{}, args...)
	s.must(r.WaitReady(s.ctx))
	return r
}

// launch has the fault in place for the first request, and does not wait.
func (s *scenario) launch(fault proxy.Fault, args ...string) *replica {
	s.t.Helper()
	r := &replica{s: s}
	certificate, err := s.ServingCertificate()
	s.must(err)
	r.Proxy, err = proxy.Start(s.Config, certificate)
	s.must(err)
	s.t.Cleanup(r.Close)
	r.Inject(fault)

	kubeconfig, err := s.ServiceAccountKubeconfig(s.ctx, cluster.PunctualNamespace, cluster.PunctualServiceAccount, r.URL())
	s.must(err)
	r.Punctual, err = s.StartPunctual(cluster.PunctualOptions{
		Kubeconfig: kubeconfig,
		Args:       append([]string{"--feature-gates=CronJobControllerV2=true"}, args...),
	})
	s.must(err)
	s.replicas = append(s.replicas, r)
	number := len(s.replicas)
	s.t.Cleanup(func() {
		r.Kill()
		if s.t.Failed() {
			log := r.Log()
			s.t.Logf("the log of replica %d ends:\n%s", number, log[max(0, len(log)-2000):])
		}
	})
	return r
}

func (r *replica) count(filters ...proxy.Filter) int { return len(r.Requests(filters...)) }

func (r *replica) awaitRequest(what string, filters ...proxy.Filter) proxy.Request {
	r.s.t.Helper()
	r.s.await(what, func() bool { return r.count(filters...) > 0 })
	return r.Requests(filters...)[0]
}

// awaitMidBurst returns when a burst that is yet to come has its first Job.
// It leaves slowCreates in place.
func (r *replica) awaitMidBurst(f *fleet) {
	r.s.t.Helper()
	r.Inject(slowCreates)
	slot := f.nextSlot()
	time.Sleep(time.Until(slot))
	r.awaitRequest("a burst", proxy.JobCreates, proxy.Succeeded, proxy.Since(slot))
}

func (r *replica) awaitLog(text string) {
	r.s.t.Helper()
	r.s.await("the log to say "+strconv.Quote(text), func() bool { return strings.Contains(r.Log(), text) })
}

func (r *replica) metric(name string) float64 {
	r.s.t.Helper()
	_, page := r.s.get(r.MetricsURL + "/metrics")
	match := regexp.MustCompile(`(?m)^` + name + ` (\S+)$`).FindStringSubmatch(page)
	if match == nil {
		r.s.t.Fatalf("there is no metric %s", name)
	}
	value, err := strconv.ParseFloat(match[1], 64)
	r.s.must(err)
	return value
}

func (s *scenario) get(url string) (status int, body string) {
	s.t.Helper()
	response, err := http.Get(url)
	s.must(err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	s.must(err)
	return response.StatusCode, string(content)
}
