package notify

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// address is never connected to.
const address = "https://hooks.invalid/" + secret

func TestABadFileIsExplainedWithoutItsText(t *testing.T) {
	one := func(fields string) string { return "receivers:\n- {" + fields + "}" }
	const good = "name: ops, type: slack, url: URL"
	for content, want := range map[string]string{
		"":                                       "it is empty",
		"# nothing\n---\n":                       "it is empty",
		"URL":                                    "line 1, column 1: this must be a map",
		"URL: 1":                                 `this key is not one of ["receivers"]`,
		"receivers:":                             "receivers must be a list",
		"receivers: URL":                         "receivers must be a list",
		"receivers: [URL]":                       "this must be a map",
		"receivers: &a [*a]":                     "this must be a map",
		"receivers: *" + secret:                  "not valid YAML",
		"receivers:\n- url: 'URL\n":              "near line 2: it is not valid YAML",
		"receivers: []\n---\nreceivers: []":      "line 3, column 1: there is a second YAML document",
		"\x00URL":                                "not valid YAML",
		one(good + ", URL"):                      "this key is not one of",
		one(good + ", namespace: [a]"):           "this key is not one of",
		one(good + ", url: URL"):                 "url is given twice",
		one(good) + "\n- {" + good + "}":         "line 3, column 3: an earlier receiver has the same name",
		one("type: slack, url: URL"):             "line 2, column 3: name must be",
		one("name: URL, type: slack"):            "name must be",
		one("name: null, type: slack"):           "name must be",
		one("name: ops, type: URL"):              "type must be slack, healthchecks, cloudevents or heartbeat",
		one("name: ops, type: slack"):            "url must be",
		one("name: a, type: slack, url: [URL]"):  "url must be",
		one("name: a, type: slack, url: xURL"):   "url must be",
		one("name: a, type: slack, url: URL%z"):  "url must be",
		one("name: a, type: slack, url: http:x"): "url must be",
		one(good + strings.Repeat("x", 2048)):    "at most 2048 bytes",
		one(good + ", namespaces: []"):           "leave it out to allow all",
		one(good + ", namespaces: null"):         "leave it out to allow all",
		one(good + ", namespaces: shop"):         "namespaces must be a list",
		one(good + ", namespaces: [URL]"):        "not a namespace's name",

		one(good + ", logs: URL"):                                           "logs must be true or false",
		one(good + ", token: URL"):                                          "only the types cloudevents and heartbeat",
		one("name: a, type: heartbeat, url: URL, logs: true"):               "a heartbeat takes no logs",
		one("name: a, type: cloudevents, url: URL, token: Bearer URL"):      "token must be",
		one("name: a, type: cloudevents, url: 'https://a:b@c', token: URL"): "either a token",

		one(good + ", namespaces: [" + strings.Repeat("a,", 1001) + "]"): "1 to 1000 names",
		"receivers: [" + strings.Repeat("{},", 101) + "]":                "over 100 receivers",
		one(good) + strings.Repeat("\n", 256<<10):                        "over 256 KiB",
	} {
		r := newRig(t)
		r.mount(strings.ReplaceAll(content, "URL", address))
		if r.dispatcher.Reload() {
			t.Errorf("%.100q is accepted", content)
		}
		wantPhrases(t, r.log(), strings.ReplaceAll(want, `"`, `\"`))
	}
}

func TestAFileWorksHoweverItWasSaved(t *testing.T) {
	clean := "receivers:\n  - name: ops\n    type: slack\n    url: " + address + "\n    namespaces: &ours [shop, 123]\n" +
		"  - {name: pings, type: healthchecks, url: " + address + ", namespaces: *ours}\n"
	for _, content := range []string{
		clean, "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"), "---\n# ours\n---\n" + clean + "---\n",
		fmt.Sprintf(`{"receivers": [{"name": "ops", "type": "slack", "url": %q}, {"name": "pings", "type": "healthchecks", "url": %[1]q}]}`, address),
	} {
		all, err := parseReceivers([]byte(content))
		if err != nil || len(all) != 2 || all["ops"].url.String() != address || !all["pings"].admits("123") {
			t.Errorf("%q gives %v, %v", content, all, err)
		}
	}
}

func TestOnlyAKnownAndPermittedReceiverCanBeUsed(t *testing.T) {
	r := newRig(t, "{name: ops, type: slack, url: "+address+"}", "{name: pings, type: healthchecks, url: "+address+", namespaces: [billing]}")
	for name, want := range map[string]string{"opps": `no receiver named "opps"`, "pings": `does not let the namespace "shop" use the receiver "pings"`} {
		_, err := r.dispatcher.Check(name, "shop")
		wantPhrases(t, fmt.Sprint(err), want)
		// A tenant can write such a notice in its ledger.
		if r.dispatcher.Send(name, failure("report"), nil) {
			t.Errorf("%s took a message", name)
		}
	}
	for name, want := range map[string]Audience{"ops": People, "pings": Checks} {
		if traits, err := r.dispatcher.Check(name, "billing"); err != nil || traits != (Traits{Audience: want}) {
			t.Errorf("%s: %+v, %v", name, traits, err)
		}
	}
}

func TestTheLastGoodFileStays(t *testing.T) {
	r := newRig(t)
	sink := serveCloudEvents(r)
	r.run()
	_, err := r.dispatcher.Check("ops", "shop")
	wantPhrases(t, fmt.Sprint(err), "missing or invalid")
	wantPhrases(t, r.log(), "it cannot be opened: no such file")
	r.wantMetric("receivers_file_valid 0")

	r.list(sink.entry("ops"))
	r.await("the file", time.Second, func() bool { return r.reloads.Load() == 1 })
	r.wantMetric("receivers_file_valid 1")

	r.mount("receivers: [" + sink.entry("ops"))
	r.awaitLog("not valid YAML", time.Second)
	r.wantMetric("receivers_file_valid 0")
	later := r.clock.Now().Add(time.Minute)
	r.await("a minute", time.Second, func() bool { return r.clock.Now().After(later) })
	if count := strings.Count(r.log(), "not valid YAML"); count != 1 {
		t.Errorf("one fault was logged %d times", count)
	}
	must(t, os.Remove(filepath.Join(r.dir, "..data")))
	r.await("the loss of the file", time.Second, func() bool { return strings.Count(r.log(), "no such file") == 2 })
	r.send("ops", failure("report"))
	r.awaitDone(1, 0)
	if len(sink.got()) != 1 || r.reloads.Load() != 1 {
		t.Errorf("got %v after %d reloads", sink.got(), r.reloads.Load())
	}
}

func TestWhatWaitsFollowsTheFile(t *testing.T) {
	r := newRig(t)
	old, sound := serveCloudEvents(r), serveCloudEvents(r)
	old.answer(always, http.StatusServiceUnavailable, "Retry-After", "3600")
	r.list(old.entry("moved"), old.entry("removed"), old.entry("closed"))
	r.dispatcher.Reload()
	r.run()
	for _, name := range []string{"moved", "removed", "closed"} {
		r.send(name, failure(name))
	}
	r.await("three failures", 0, func() bool { return strings.Count(r.log(), "will try again") == 3 })

	r.list(sound.entry("moved"), sound.entry("closed", "namespaces: [billing]"))
	r.awaitDone(3, tick)
	if got := sound.got(); len(got) != 1 || got[0].ID() != failure("moved").ID || r.clock.Since(nine) >= time.Hour {
		t.Errorf("after %s, the new URL has %v", r.clock.Since(nine), got)
	}
	r.wantGivenUp("removed", "Removed", 1)
	r.wantGivenUp("closed", "Removed", 1)
}
