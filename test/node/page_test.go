package node

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/punctual-cron/punctual/test/internal/check"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(sh|yaml)\n(.*?)```")
	comment   = regexp.MustCompile(`(?m) +#.*$`)
)

// guide is the rest of a page of the manual.
type guide struct {
	nodeCase *nodeCase
	// blocks are the blocks of commands that have not run yet.
	blocks []string
}

// openGuide reads a page from a heading on, with the cluster's own names in it. It writes
// each file that the page shows, under the name in the file's first line.
func (s *nodeCase) openGuide(file, heading string, names *strings.Replacer) *guide {
	page, err := os.ReadFile(filepath.Join(root, "docs", file))
	check.NoError(s, err)
	_, steps, _ := strings.Cut(names.Replace(string(page)), "\n## "+heading)
	g := &guide{nodeCase: s}
	// The sandbox may not write to its copy of the tree, so the commands get full paths.
	dir := s.TempDir()
	var paths []string
	for _, block := range codeBlock.FindAllStringSubmatch(steps, -1) {
		if language, text := block[1], block[2]; language == "yaml" {
			name, _, _ := strings.Cut(strings.TrimPrefix(text, "# "), "\n")
			check.WriteFile(s, filepath.Join(dir, name), []byte(text))
			paths = append(paths, name, filepath.Join(dir, name))
		} else {
			text = comment.ReplaceAllString(strings.ReplaceAll(text, "\\\n", ""), "")
			g.blocks = append(g.blocks, strings.NewReplacer(paths...).Replace(text))
		}
	}
	return g
}

// next returns the commands of the next block, which must contain the phrase.
func (g *guide) next(phrase string) []string {
	g.nodeCase.Helper()
	if len(g.blocks) == 0 || !strings.Contains(g.blocks[0], phrase) {
		g.nodeCase.Fatalf("the page's next commands are not about %q: %q", phrase, g.blocks)
	}
	block := g.blocks[0]
	g.blocks = g.blocks[1:]
	return strings.Split(strings.TrimSpace(block), "\n")
}

// run runs the next block, and returns what its last command printed.
func (g *guide) run(phrase string) string {
	g.nodeCase.Helper()
	return g.nodeCase.doAll(g.next(phrase))
}

func (g *guide) wantEnd() {
	g.nodeCase.Helper()
	if len(g.blocks) > 0 {
		g.nodeCase.Errorf("the page has more commands: %q", g.blocks)
	}
}

func (s *nodeCase) doAll(lines []string) (lastOutput string) {
	s.Helper()
	for _, line := range lines {
		lastOutput = s.do(line)
	}
	return lastOutput
}

// receiver stands in for Slack.
type receiver struct {
	url string

	mu     sync.Mutex
	bodies strings.Builder
}

// startReceiver listens on the node's address, which exists only in the sandbox, so that Pods can reach it.
func (s *nodeCase) startReceiver() *receiver {
	nodeIP := s.do("kubectl get nodes -o jsonpath={.items[0].status.addresses[0].address}")
	listener, err := net.Listen("tcp", net.JoinHostPort(nodeIP, "0"))
	check.NoError(s, err)
	r := &receiver{}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: r}}
	server.Start()
	s.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := io.Copy(&r.bodies, request.Body); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (r *receiver) got(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Contains(r.bodies.String(), text)
}
