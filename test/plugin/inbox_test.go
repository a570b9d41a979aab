package plugin

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	cloudeventshttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/punctual-cron/punctual/test/internal/check"
)

// receiverKey is in every receiver's URL.
const receiverKey = "s3cr3tk3y"

// inbox stands for every receiver, and has the file that names them. The tests
// of package notify hold each type to its service's rules.
type inbox struct {
	t      *testing.T
	server *httptest.Server
	file   string

	mu   sync.Mutex
	down bool
	// Each request is its path and query, and then its body.
	accepted, turnedAway []string
}

func newInbox(t *testing.T) *inbox {
	in := &inbox{t: t, file: filepath.Join(t.TempDir(), "receivers.yaml")}
	in.server = httptest.NewServer(in)
	t.Cleanup(in.server.Close)
	return in
}

// writeReceivers takes entries of the file, in which URL stands for the inbox.
func (in *inbox) writeReceivers(entries ...string) {
	content := strings.ReplaceAll("receivers:\n- "+strings.Join(entries, "\n- "), "URL", in.server.URL+"/"+receiverKey)
	check.NoError(in.t, os.WriteFile(in.file+".new", []byte(content), 0o600))
	check.NoError(in.t, os.Rename(in.file+".new", in.file))
}

// ServeHTTP behaves as the end of the path says.
func (in *inbox) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	kind := path.Base(req.URL.Path)
	if kind == "events" {
		req.Body = io.NopCloser(strings.NewReader(string(body)))
		if event, err := cloudeventshttp.NewEventFromHTTPRequest(req); err != nil || event.Validate() != nil {
			in.t.Errorf("the SDK refuses %s", body)
		}
	}
	switch status := in.enter(kind, req.URL.RequestURI()+" "+string(body)); status {
	case http.StatusOK:
	case http.StatusGatewayTimeout:
		<-req.Context().Done()
	default:
		w.Header().Set("Retry-After", "1")
		w.Header().Set("Location", "elsewhere")
		http.Error(w, req.Host+req.URL.Path, status)
	}
}

func (in *inbox) enter(kind, request string) (status int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.down:
		status = http.StatusInternalServerError
	case kind == "hanging":
		status = http.StatusGatewayTimeout
	case kind == "moved":
		status = http.StatusTemporaryRedirect
	case kind == "busy" && !slices.Contains(in.turnedAway, request):
		status = http.StatusTooManyRequests
	default:
		in.accepted = append(in.accepted, request)
		return http.StatusOK
	}
	in.turnedAway = append(in.turnedAway, request)
	return status
}

func (in *inbox) setDown(down bool) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.down = down
}

// matching returns the requests in one of the inbox's lists that match a pattern.
func (in *inbox) matching(list *[]string, pattern string) []string {
	in.mu.Lock()
	defer in.mu.Unlock()
	wanted := regexp.MustCompile("(?s)" + pattern)
	return slices.DeleteFunc(slices.Clone(*list), func(request string) bool { return !wanted.MatchString(request) })
}
