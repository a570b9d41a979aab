package notify

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	cloudevents "github.com/cloudevents/sdk-go/v2/event"
	cloudeventshttp "github.com/cloudevents/sdk-go/v2/protocol/http"
)

// server is a receiver on loopback that keeps what it accepts.
type server[T any] struct {
	url, kind string

	mu       sync.Mutex
	accepted []T
	arrivals []time.Time
	// trouble, if set, sees each request first, and says whether it has answered.
	trouble func(w http.ResponseWriter, req *http.Request, count int) bool
}

// serve calls accept with the lock held.
func serve[T any](r *rig, kind string, accept func(http.ResponseWriter, *http.Request, []byte) (T, bool)) *server[T] {
	s := &server[T]{kind: kind}
	listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		s.mu.Lock()
		s.arrivals = append(s.arrivals, r.clock.Now())
		trouble, count := s.trouble, len(s.arrivals)
		s.mu.Unlock()
		if trouble != nil && trouble(w, req, count) {
			return
		}
		if req.Method != http.MethodPost || !strings.HasPrefix(req.URL.Path, "/"+secret) {
			r.Errorf("got %s %s", req.Method, req.URL)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if value, ok := accept(w, req, body); ok {
			s.accepted = append(s.accepted, value)
		}
	}))
	r.Cleanup(listener.Close)
	s.url = listener.URL + "/" + secret
	return s
}

func (s *server[T]) entry(name string, more ...string) string {
	return fmt.Sprintf("{name: %s, type: %s, url: %q, %s}", name, s.kind, s.url, strings.Join(more, ", "))
}

func (s *server[T]) got() []T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.accepted)
}

func (s *server[T]) times() []time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.arrivals)
}

func (s *server[T]) setTrouble(trouble func(http.ResponseWriter, *http.Request, int) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trouble = trouble
}

// answer gives the first requests a status, and a body that repeats their URL.
func (s *server[T]) answer(first, status int, header ...string) {
	s.setTrouble(func(w http.ResponseWriter, req *http.Request, count int) bool {
		if count > first {
			return false
		}
		for pair := range slices.Chunk(header, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		http.Error(w, req.Host+req.URL.Path, status)
		return true
	})
}

func (s *server[T]) hang() {
	s.setTrouble(func(_ http.ResponseWriter, req *http.Request, _ int) bool {
		<-req.Context().Done()
		return true
	})
}

// slackPost has a message's blocks by their type of text.
type slackPost struct{ all, plain, marked, text string }

var unescaped = regexp.MustCompile(`[<>]|&($|[^alg])`)

// serveSlack keeps an incoming webhook's rules, and fails the test if one is broken.
func serveSlack(r *rig) *server[slackPost] {
	var last time.Time
	return serve(r, "slack", func(w http.ResponseWriter, req *http.Request, body []byte) (post slackPost, _ bool) {
		var message struct {
			Text   string
			Blocks []struct {
				Type string
				Text struct {
					Type, Text string
					Verbatim   bool
					Emoji      *bool
				}
			}
		}
		// Slack cuts text at 40,000 characters, and Mattermost splits it at 16,383.
		valid := json.Unmarshal(body, &message) == nil && req.Header.Get("Content-Type") == "application/json" &&
			message.Text != "" && len(message.Text) <= 16_000 && !unescaped.MatchString(message.Text) && len(message.Blocks) <= 50
		post.text = message.Text
		for _, block := range message.Blocks {
			text := block.Text
			valid = valid && block.Type == "section" && text.Text != "" && len(text.Text) <= 3000 && !unescaped.MatchString(text.Text)
			post.all += text.Text + "\n"
			if text.Type == "plain_text" {
				valid = valid && !text.Verbatim
				post.plain += text.Text + "\n"
			} else {
				valid = valid && text.Type == "mrkdwn" && text.Verbatim && text.Emoji == nil
				post.marked += text.Text + "\n"
			}
		}
		if !valid || len(post.all) > 12_000 {
			r.Errorf("Slack would refuse or misread %s", body)
			http.Error(w, "invalid_blocks", http.StatusBadRequest)
			return post, false
		}
		if gap := r.clock.Since(last); gap < time.Second {
			r.Errorf("two messages came within %s", gap)
		}
		last = r.clock.Now()
		fmt.Fprint(w, "ok")
		return post, true
	})
}

type checkPing struct{ slug, signal, rid, body string }

var (
	pingPath = regexp.MustCompile(`^/` + secret + `/([a-z0-9_-]{1,100})(?:/(start|fail|log))?$`)
	uuidForm = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

// serveHealthchecks keeps the pinging API's rules, with five pings a minute for each check.
func serveHealthchecks(r *rig) *server[checkPing] {
	checks := map[string][]time.Time{}
	return serve(r, "healthchecks", func(w http.ResponseWriter, req *http.Request, body []byte) (checkPing, bool) {
		path, query := pingPath.FindStringSubmatch(req.URL.Path), req.URL.Query()
		if path == nil || !uuidForm.MatchString(query.Get("rid")) {
			http.Error(w, "invalid url format", http.StatusBadRequest)
			return checkPing{}, false
		}
		pings, exists := checks[path[1]]
		switch {
		case !exists && query.Get("create") != "1":
			http.Error(w, "not found", http.StatusNotFound)
			return checkPing{}, false
		case !exists:
			w.WriteHeader(http.StatusCreated)
		case len(pings) >= 5 && r.clock.Since(pings[len(pings)-5]) < time.Minute:
			http.Error(w, "rate limit exceeded", http.StatusTooManyRequests)
			return checkPing{}, false
		}
		checks[path[1]] = append(pings, r.clock.Now())
		return checkPing{slug: path[1], signal: path[2], rid: query.Get("rid"), body: string(body)}, true
	})
}

// serveCloudEvents reads with the official SDK.
func serveCloudEvents(r *rig) *server[*cloudevents.Event] {
	return serve(r, "cloudevents", func(w http.ResponseWriter, req *http.Request, body []byte) (*cloudevents.Event, bool) {
		req.Body = io.NopCloser(strings.NewReader(string(body)))
		event, err := cloudeventshttp.NewEventFromHTTPRequest(req)
		if err == nil {
			err = event.Validate()
		}
		if err != nil {
			r.Errorf("the SDK refuses %s: %v", body, err)
			w.WriteHeader(http.StatusUnsupportedMediaType)
			return nil, false
		}
		w.WriteHeader(http.StatusAccepted)
		return event, true
	})
}

// only gives a rig one receiver, named ops.
func only[T any](r *rig, serve func(*rig) *server[T]) *server[T] {
	s := serve(r)
	r.list(s.entry("ops"))
	r.dispatcher.Reload()
	return s
}
