package main

import (
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
)

// underName indents a line to the feed's third column.
const underName = "                     "

// startReceiver stands in for Slack, on loopback, and writes a receivers file that names it ops.
func startReceiver(dir string, f feed) (file string, stop func(), _ error) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		var message struct {
			Blocks []struct{ Text struct{ Text string } }
		}
		if err := json.NewDecoder(request.Body).Decode(&message); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		var lines []string
		for _, block := range message.Blocks {
			lines = append(lines, strings.Split(html.UnescapeString(strings.Trim(block.Text.Text, "*`")), "\n")...)
		}
		f.print("MESSAGE", strings.Join(lines, "\n"+underName), "")
	}))
	file = filepath.Join(dir, "receivers.yaml")
	if err := os.WriteFile(file, fmt.Appendf(nil, "receivers: [{name: ops, type: slack, url: %q}]\n", server.URL), 0o600); err != nil {
		server.Close()
		return "", nil, err
	}
	return file, server.Close, nil
}
