// Package check has the assertions and the waits that every suite uses.
package check

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Patience bounds every wait. Only a failing test uses it up.
const Patience = 3 * time.Minute

// NoError ends the test if there is an error.
func NoError(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// Contains wants each phrase in the text.
func Contains(t testing.TB, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q is not in:\n%.4000s", phrase, text)
		}
	}
}

// Within reports whether done becomes true in time. It looks often at first, so that a
// fault can follow a request closely, and then less, so that many tests can wait at once.
func Within(limit time.Duration, done func() bool) bool {
	for began := time.Now(); !done(); time.Sleep(min(5*time.Millisecond+time.Since(began)/20, 200*time.Millisecond)) {
		if time.Since(began) > limit {
			return false
		}
	}
	return true
}

// Eventually waits until done is true.
func Eventually(t testing.TB, what string, done func() bool) {
	if t.Helper(); !Within(Patience, done) {
		t.Fatalf("waited %s for %s", Patience, what)
	}
}

// EventuallySees is like Eventually. It returns what look saw last, and quotes that if it fails.
func EventuallySees(t testing.TB, what string, look func() (seen string, done bool)) (seen string) {
	t.Helper()
	if !Within(Patience, func() (done bool) { seen, done = look(); return done }) {
		t.Fatalf("waited %s for %s, and last saw:\n%.4000s", Patience, what, seen)
	}
	return seen
}

// ReadFile joins the parts of a path, and reads that file.
func ReadFile(t testing.TB, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	NoError(t, err)
	return content
}

// WriteFile also makes the file's directory.
func WriteFile(t testing.TB, path string, content []byte) {
	t.Helper()
	NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	NoError(t, os.WriteFile(path, content, 0o644))
}

// Get wants an answer, with any status.
func Get(t testing.TB, url string) (status int, body string) {
	t.Helper()
	response, err := (&http.Client{Timeout: Patience}).Get(url)
	NoError(t, err)
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	NoError(t, err)
	return response.StatusCode, string(content)
}

// GetOK wants the status 200.
func GetOK(t testing.TB, url string) string {
	t.Helper()
	status, body := Get(t, url)
	if status != http.StatusOK {
		t.Fatalf("GET %s: %d: %s", url, status, body)
	}
	return body
}
