package main

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	clocktesting "k8s.io/utils/clock/testing"
)

func TestTheFenceStopsRequestsOnceTheLeaseIsStale(t *testing.T) {
	var served atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { served.Add(1) }))
	defer server.Close()
	clk := clocktesting.NewFakeClock(time.Unix(1e9, 0))
	f := &fence{clock: clk, validFor: 10 * time.Second}
	client := &http.Client{Transport: &http.Transport{DialContext: f.dial}}
	post := func() error {
		response, err := client.Post(server.URL, "", nil)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	clk.Step(time.Hour)
	if err := post(); err != nil {
		t.Errorf("a standby: %v", err)
	}
	f.renewed.Store(new(clk.Now()))
	clk.Step(10*time.Second - time.Millisecond)
	if err := post(); err != nil {
		t.Errorf("a leader just in time: %v", err)
	}
	clk.Step(time.Millisecond)
	for _, connection := range []string{"an open connection", "a new one"} {
		// The transport may report the closed socket first, so any error will do.
		if post() == nil {
			t.Errorf("%s let a request through", connection)
		}
	}
	if got := served.Load(); got != 2 {
		t.Errorf("the server got %d requests, want 2", got)
	}

	conn, err := f.dial(t.Context(), "tcp", server.Listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	if n, err := conn.Write([]byte("x")); n != 0 || !errors.Is(err, errFenced) {
		t.Errorf("a write gave %d, %v", n, err)
	}
}
