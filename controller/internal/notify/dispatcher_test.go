package notify

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

const always = math.MaxInt

func TestRetryAfterIsKept(t *testing.T) {
	for _, header := range []string{"120", nine.Add(2 * time.Minute).Format(http.TimeFormat)} {
		r := newRig(t)
		slack := only(r, serveSlack)
		slack.answer(1, http.StatusTooManyRequests, "Retry-After", header)
		r.run().send("ops", failure("report"))
		r.awaitLog("its rate limit was reached", 0)
		wantPhrases(t, r.log(), `"retryIn"="2m0s"`)
		r.awaitDone(1, time.Second)
		if times := slack.times(); len(slack.got()) != 1 || len(times) != 2 || times[1].Sub(times[0]) < 2*time.Minute {
			t.Errorf("with Retry-After: %s, requests came at %v", header, times)
		}
	}
	for header, want := range map[string]time.Duration{"": 0, "-1": 0, "soon": 0, "86400": time.Hour, "99999999999999999999": time.Hour} {
		if got := retryAfter(header, nine); got != want {
			t.Errorf("%q gives %s", header, got)
		}
	}
}

func TestAServerErrorIsTriedAgainEverLaterWithTheSameID(t *testing.T) {
	r := newRig(t)
	sink := only(r, serveCloudEvents)
	sink.answer(8, http.StatusInternalServerError)
	r.run().send("ops", failure("report"))
	r.awaitDone(1, time.Second)
	times := sink.times()
	for i, seconds := range []time.Duration{1, 2, 4, 8, 16, 32, 60, 60} {
		wantPhrases(t, r.log(), fmt.Sprintf(`"retryIn"="%s"`, seconds*time.Second))
		if gap := times[i+1].Sub(times[i]); gap < seconds*time.Second {
			t.Errorf("retry %d came after %s", i+1, gap)
		}
	}
	if got := sink.got(); len(got) != 1 || got[0].ID() != failure("report").ID {
		t.Errorf("got %v", got)
	}
}

func TestAThousandFailuresOutlastAnOutageWithoutHammering(t *testing.T) {
	r := newRig(t)
	sink := only(r, serveCloudEvents)
	sink.answer(always, http.StatusServiceUnavailable)
	r.run().send("ops", failures(1000)...)
	r.await("five minutes", time.Second, func() bool { return r.clock.Since(nine) > 5*time.Minute })
	if count := len(sink.times()); count > 30 {
		t.Errorf("a receiver that is down got %d requests", count)
	}
	r.wantMetric(`notifications_queued{receiver="ops"} 1000`)
	sink.setTrouble(nil)
	r.awaitDone(1000, time.Second)
	r.wantMetric(`notifications_sent_total{receiver="ops"} 1000`)
	r.wantMetric(`notifications_queued{receiver="ops"} 0`)
}

func TestAMessageThatAlwaysFailsBlocksOnlyItsCronJobAndExpires(t *testing.T) {
	r := newRig(t)
	checks := only(r, serveHealthchecks)
	checks.setTrouble(func(w http.ResponseWriter, req *http.Request, _ int) bool {
		cursed := strings.Contains(req.URL.Path, "cursed")
		if cursed {
			w.WriteHeader(http.StatusInternalServerError)
		}
		return cursed
	})
	r.run().send("ops", failure("cursed"))
	r.awaitLog("500 Internal Server Error", 0)
	r.send("ops", failure("report"))
	r.awaitDone(1, time.Second)
	r.awaitDone(2, 10*time.Minute)
	if waited := r.clock.Since(nine); waited < 24*time.Hour {
		t.Errorf("it was given up after %s", waited)
	}
	r.wantGivenUp("ops", "Expired", 1)
	wantPhrases(t, r.log(), `"reason"="Expired" "cronJob"={"name"="cursed" "namespace"="shop"}`)
}

func TestARefusalIsGivenUpAndARedirectIsNotFollowed(t *testing.T) {
	for _, status := range []int{301, 302, 307, 400, 401, 403, 404} {
		r := newRig(t)
		sink, elsewhere := only(r, serveCloudEvents), serveCloudEvents(r)
		sink.answer(1, status, "Location", elsewhere.url)
		r.run().send("ops", failure("report"), news(v1alpha1.WhenRecovered, "report", 2))
		r.awaitDone(2, 0)
		r.wantGivenUp("ops", "Refused", 1)
		wantPhrases(t, r.log(), "Gave up a notification", fmt.Sprint("it answered ", status))
		if len(sink.got()) != 1 || len(elsewhere.times()) > 0 {
			t.Errorf("after %d, the receiver has %v, and the other server had %d requests", status, sink.got(), len(elsewhere.times()))
		}
	}
}

func TestAPingThatIsIgnoredWith200IsNotDelivered(t *testing.T) {
	for body, want := range map[string]verdict{"OK": delivered, "OK (not found)": refused, "OK (rate limited)": rateLimited} {
		if got := judge(http.StatusOK, body, 0).verdict; got != want {
			t.Errorf("%q gives %d", body, got)
		}
	}
}

func TestAHangingReceiverDelaysNoOtherAndIsLeftToTheNextLeader(t *testing.T) {
	r := newRig(t)
	stuck, sound := serveCloudEvents(r), serveCloudEvents(r)
	stuck.hang()
	r.list(stuck.entry("stuck"), sound.entry("sound"))
	r.dispatcher.Reload()
	r.run().send("stuck", failures(1)...)
	r.await("a request", 0, func() bool { return len(stuck.times()) == 1 })

	before := heapBytes()
	r.send("stuck", failures(maxQueued)[1:]...)
	each := (heapBytes() - before) / maxQueued
	t.Logf("a message that waits takes %d bytes", each)
	if each > 800 {
		t.Error("that is too much")
	}
	if r.dispatcher.Send("stuck", failure("more"), nil) {
		t.Error("a full queue took a message")
	}
	r.send("sound", failure("report"))
	r.awaitDone(1, 0)
	r.stop()
	if done := r.done.Load(); done != 1 {
		t.Errorf("%d messages are done, and one was delivered", done)
	}
}

func heapBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestOneCronJobCannotFillAQueue(t *testing.T) {
	r := newRig(t)
	only(r, serveCloudEvents)
	for run := range maxPerCronJob {
		r.send("ops", news(v1alpha1.WhenFailed, "often", run))
	}
	if r.dispatcher.Send("ops", failure("often"), nil) {
		t.Error("it took one more")
	}
	r.send("ops", failure("other"))
}

func TestARequestThatHangsTimesOut(t *testing.T) {
	r := newRig(t)
	sink := only(r, serveCloudEvents)
	sink.hang()
	r.dispatcher.client.Timeout = 200 * time.Millisecond
	r.run().send("ops", failure("report"))
	r.awaitLog("it did not answer in time", 0)
	sink.setTrouble(nil)
	r.awaitDone(1, time.Second)
	r.wantMetric(`notifications_sent_total{receiver="ops"} 1`)
}

// The rig checks that neither the path nor the host is shown.
func TestNetworkErrorsAreLoggedWithoutTheURL(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(nil)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	garbled := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprintf(conn, "%s\r\n\r\n", req.URL)
			conn.Close()
		}
	}))
	defer garbled.Close()
	closed := httptest.NewServer(nil)
	closed.Close()

	const unresolved = "its host name could not be resolved"
	for want, address := range map[string]string{
		"its certificate": untrusted.URL, "not valid HTTP": garbled.URL, "connection refused": closed.URL,
		"it does not speak HTTPS": strings.Replace(garbled.URL, "http", "https", 1), unresolved: closed.URL,
	} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t, fmt.Sprintf("{name: ops, type: slack, url: '%s/%s'}", address, secret))
			if want == unresolved {
				// No resolver is asked.
				r.dispatcher.client.Transport.(*http.Transport).DialContext = func(context.Context, string, string) (net.Conn, error) {
					return nil, &net.OpError{Op: "dial", Err: &net.DNSError{Err: "no such host", Name: secret + ".invalid"}}
				}
			}
			r.run().send("ops", failure("report"))
			r.awaitLog(want, 0)
			r.wantMetric(`notifications_queued{receiver="ops"} 1`)
		})
	}
}
