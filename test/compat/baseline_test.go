package compat

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/punctual-cron/punctual/test/internal/check"
)

const root = "../.."

var update = flag.Bool("update", false, "rewrite testdata/released from the tree, as is done at a release")

// facts has a line for each thing that the tree offers, and says whether its manual shows it.
type facts map[string]bool

func (f facts) add(format string, args ...any) { f.addShownIf(true, format, args...) }

func (f facts) addShownIf(shown bool, format string, args ...any) {
	f[fmt.Sprintf(format, args...)] = shown
}

var breakNote = regexp.MustCompile("Breaks `([^`]+)`")

// announces reports whether the changelog's newest section says that a fact no longer holds.
func announces(changelog, fact string) bool {
	_, sections, _ := strings.Cut(changelog, "\n## ")
	newest, _, _ := strings.Cut(sections, "\n## ")
	return slices.ContainsFunc(breakNote.FindAllStringSubmatch(newest, -1), func(note []string) bool {
		rest, found := strings.CutPrefix(fact, note[1])
		return found && (rest == "" || strings.ContainsAny(rest[:1], " .["))
	})
}

func readChangelog(t *testing.T) string { return string(readFile(t, root, "CHANGELOG.md")) }

func howToBreak(fact string) string {
	return "If users gain by that, give the upgrade step in CHANGELOG.md, and end it with: Breaks `" + fact + "`."
}

// lacking returns the lines of a baseline that are neither among the facts nor in the changelog.
func (f facts) lacking(baseline, changelog string) []string {
	var lost []string
	for line := range strings.Lines(baseline) {
		fact := strings.TrimSpace(line)
		if _, offered := f[fact]; fact != "" && !offered && !announces(changelog, fact) {
			lost = append(lost, fact)
		}
	}
	return lost
}

func baselinePath(name string) string { return filepath.Join("testdata", "released", name) }

// lost compares the facts with a file of testdata/released.
func (f facts) lost(t *testing.T, name string) []string {
	t.Helper()
	baseline := readFile(t, baselinePath(name))
	if len(baseline) == 0 && !*update {
		t.Fatalf("%s is empty", baselinePath(name))
	}
	return f.lacking(string(baseline), readChangelog(t))
}

func checkNothingLost(t *testing.T, name string, offered facts) {
	t.Helper()
	if lost := offered.lost(t, name); len(lost) > 0 {
		t.Fatalf("released, and now gone or changed (see %s):\n%s\n%s The start of a line covers all that begin so.", baselinePath(name), strings.Join(lost, "\n"), howToBreak(lost[0]))
	}
	if *update {
		var lines []string
		for fact, shown := range offered {
			if shown {
				lines = append(lines, fact)
			}
		}
		slices.Sort(lines)
		check.NoError(t, os.WriteFile(baselinePath(name), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
}

// inManual returns a test for the words of the user docs. A flag is one word.
func inManual(t *testing.T) func(word string) bool {
	words := map[string]bool{}
	word := regexp.MustCompile(`[\w-]+`)
	for _, page := range append(glob(t, root, "docs", "*.md"), filepath.Join(root, "README.md")) {
		for _, found := range word.FindAllString(string(readFile(t, page)), -1) {
			words[found] = true
		}
	}
	return func(word string) bool { return words[word] }
}

func readFile(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	check.NoError(t, err)
	return content
}

func glob(t *testing.T, path ...string) []string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(path...))
	if len(files) == 0 {
		t.Fatalf("nothing matches %s (error: %v)", filepath.Join(path...), err)
	}
	return files
}

// command prepares one of the built programs, with no way to the user's kubeconfig.
func command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	path := filepath.Join(root, "bin", program)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("run `make build` first: %v", err)
	}
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env = []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + os.DevNull}
	return cmd
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := command(t, program, args...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return string(out)
}

func TestOnlyALossThatTheChangelogDoesNotAnnounceIsReported(t *testing.T) {
	const (
		baseline  = "--kept\r\n\r\n--no-longer-shown\n--lost\n--old VALUE\n--older\nspec.list[] string\nspec.list.field string\n--gone\n"
		changelog = "# Changelog\nBreaks `--lost`.\n## Unreleased\n### Flags\nBreaks `--old`. Breaks `spec.list`. Breaks `--gone`.\n## 0.1.0\nBreaks `--lost`.\n"
	)
	offered := facts{"--kept": true, "--added": true, "--no-longer-shown": false}
	if lost, want := offered.lacking(baseline, changelog), []string{"--lost", "--older"}; !slices.Equal(lost, want) {
		t.Errorf("lost %q, want %q", lost, want)
	}
}
