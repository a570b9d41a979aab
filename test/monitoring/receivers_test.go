package monitoring

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
)

// receivers is a good file, which names one receiver that refuses everything and one that is down.
type receivers struct{ file string }

func startReceivers(t *testing.T) receivers {
	mux := http.NewServeMux()
	mux.HandleFunc("/down", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	r := receivers{file: filepath.Join(t.TempDir(), "receivers.yaml")}
	content := fmt.Appendf(nil, "receivers: [{name: gone, type: slack, url: '%s/gone'}, {name: down, type: slack, url: '%[1]s/down'}]", server.URL)
	check.NoError(t, os.WriteFile(r.file, content, 0o600))
	return r
}

// makeTrouble gives both something to be told, and then spoils the file.
func (r receivers) makeTrouble(tr troubles) {
	tr.cronJob("unheard")
	tr.ApplyPolicy("unheard", "cronJobNames: [unheard], expectSuccessWithin: 1s, notify: [{receiver: gone}, {receiver: down}]")
	check.NoError(tr, os.WriteFile(r.file, []byte("receivers: ["), 0o600))
}
