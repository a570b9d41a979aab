package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strconv"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/test/internal/seed"
)

const (
	// Each container has written 10 MB.
	logLineBytes = 100
	logLines     = 100_000
)

// logServer stands in for the kubelet that the API server asks for a log.
type logServer struct {
	server *httptest.Server
	log    string

	mu             sync.Mutex // guards all below
	reads, largest int
}

// startLogServer listens on loopback, and gives seed.Node that address.
func startLogServer(ctx context.Context, s *stage) (*logServer, error) {
	l := &logServer{log: strings.Repeat(strings.Repeat("x", logLineBytes-1)+"\n", logLines)}
	l.server = httptest.NewTLSServer(l)
	address, err := netip.ParseAddrPort(l.server.Listener.Addr().String())
	if err == nil {
		_, err = s.Client.CoreV1().Nodes().Create(ctx, &corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: seed.Node},
			Status: corev1.NodeStatus{
				Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.Addr().String()}},
				DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port())}},
			},
		}, metav1.CreateOptions{})
	}
	if err != nil {
		l.server.Close()
		return nil, err
	}
	return l, nil
}

func (l *logServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	text, query := l.log, request.URL.Query()
	if lines, err := strconv.Atoi(query.Get("tailLines")); err == nil {
		text = text[max(0, len(text)-lines*logLineBytes):]
	}
	if limit, err := strconv.Atoi(query.Get("limitBytes")); err == nil {
		text = text[:min(len(text), limit)]
	}
	l.mu.Lock()
	l.reads, l.largest = l.reads+1, max(l.largest, len(text))
	l.mu.Unlock()
	_, _ = io.WriteString(w, text)
}

// served returns the number of reads, and the bytes of the largest.
func (l *logServer) served() (reads, largest int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.reads, l.largest
}
