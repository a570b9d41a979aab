package notify

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
)

func TestAMessageSaysSinceWhenHowOftenAndWhere(t *testing.T) {
	r := newRig(t)
	slack := only(r, serveSlack)
	r.dispatcher.cluster = "prod-eu"
	m := failure("report")
	m.Reminder, m.HasLog, m.Tally = true, false, v1alpha1.Tally{Since: metav1.NewTime(nine), Failed: 12, Missed: 1}
	r.send("ops", m)
	r.run().awaitDone(1, tick)
	for _, text := range []string{slack.got()[0].all, slack.got()[0].text} {
		wantPhrases(t, text, "CronJob shop/report is still failing in cluster prod-eu", "code 3: disk full",
			"In all: 12 failed Jobs and 1 missed slot since 2026-03-02T09:00:00Z.", "kubectl punctual why report -n shop")
	}
}

func TestADeletedCronJobHasOnlyItsHistory(t *testing.T) {
	m := failure("report")
	m.Deleted = true
	wantPhrases(t, m.detail()+m.command(), "has been deleted.kubectl punctual history report -n shop")
	if m.NoHistory = true; m.command() != "" {
		t.Errorf("with no history it offers %q", m.command())
	}
}

func TestOnlyAReceiverWithLogsGetsThemAndTheyStayText(t *testing.T) {
	r := newRig(t)
	slack, sink, checks := serveSlack(r), serveCloudEvents(r), serveHealthchecks(r)
	r.list(slack.entry("ops", "logs: true"), sink.entry("audit"), checks.entry("pings", "logs: true"))
	r.dispatcher.Reload()
	m := failure("report")
	m.Run.Log = strings.Repeat("&", 1900) + "\n```\n@channel <!here> \x1b[31mhunter2\n"
	r.send("ops", m, m, m)
	r.send("audit", m)
	r.send("pings", m)
	// The operator withdraws the right while the message waits.
	r.list(slack.entry("ops", "logs: true"), sink.entry("audit"), checks.entry("pings"))
	r.dispatcher.Reload()
	r.run().awaitDone(5, tick)

	post := slack.got()[0]
	wantPhrases(t, post.plain, "The end of its log:\n...&amp;", "\n@channel &lt;!here&gt; hunter2\n")
	wantPhrases(t, post.text, "\n'''\n@channel &lt;!here&gt;")
	if others := post.marked + string(sink.got()[0].Data()) + checks.got()[0].body; strings.Contains(others, "hunter2") {
		t.Errorf("the log is in %s", others)
	}
}

func TestCloudEventsCarryTheTokenAndEndAtA410(t *testing.T) {
	r := newRig(t)
	sink := serveCloudEvents(r)
	sink.setTrouble(func(w http.ResponseWriter, req *http.Request, _ int) bool {
		if req.Header.Get("Authorization") == "Bearer new-"+secret {
			return false
		}
		w.WriteHeader(http.StatusGone)
		return true
	})
	r.list(sink.entry("audit", "token: old-"+secret))
	r.dispatcher.Reload()
	r.run().send("audit", failure("first"))
	r.awaitDone(1, 0)
	r.send("audit", failures(3)...)
	r.awaitDone(4, time.Second)
	r.wantGivenUp("audit", "Refused", 4)
	wantPhrases(t, r.log(), "410 Gone, so it gets nothing more")

	r.list(sink.entry("audit", "token: new-"+secret))
	r.await("the new token", time.Second, func() bool { return r.reloads.Load() == 1 })
	r.send("audit", failure("last"))
	r.awaitDone(5, 0)
	if requests, accepted := len(sink.times()), len(sink.got()); requests != 2 || accepted != 1 {
		t.Errorf("it got %d requests, and accepted %d", requests, accepted)
	}
}

func TestA404FromHealthchecksMayBeAFullAccount(t *testing.T) {
	r := newRig(t)
	only(r, serveHealthchecks).answer(1, http.StatusNotFound)
	r.run().send("ops", failure("report"))
	r.awaitDone(1, 0)
	wantPhrases(t, r.log(), "no room for another check")
}

func TestAHeartbeatIsCalledEachMinuteWhileAllIsWell(t *testing.T) {
	r := newRig(t)
	monitor := serve(r, "heartbeat", func(_ http.ResponseWriter, _ *http.Request, body []byte) (string, bool) { return string(body), true })
	r.list(monitor.entry("alive"))
	r.dispatcher.Reload()
	_, err := r.dispatcher.Check("alive", "")
	wantPhrases(t, fmt.Sprint(err), "is a heartbeat")

	var asked atomic.Int64
	var beating sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer beating.Wait()
	defer stop()
	beating.Go(func() { r.dispatcher.Beat(ctx, func() bool { return asked.Add(1) != 2 }) })
	for minute, calls := range []int{1, 1, 2} {
		r.clock.SetTime(nine.Add(time.Duration(minute) * time.Minute))
		r.await("a beat", 0, func() bool { return asked.Load() == int64(minute+1) && len(monitor.got()) == calls })
	}
	if gap := monitor.times()[1].Sub(monitor.times()[0]); gap != 2*time.Minute {
		t.Errorf("the calls are %s apart", gap)
	}
}
