package docs

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	code    = regexp.MustCompile("(?s)```.*?```")
	link    = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	// GitHub leaves these out of a heading's anchor.
	punctuation = regexp.MustCompile(`[^\w -]`)
	// mention is how code, alerts and the chart name a page.
	mention = regexp.MustCompile(`docs/[\w-]+\.md(#[\w-]+)?`)

	repository = os.DirFS("../..")
)

func TestEveryRelativeLinkResolves(t *testing.T) {
	for _, page := range append(pages(t), "README.md", "CONTRIBUTING.md", "CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			if err := resolve(repository, page, match[1]); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	for _, dir := range []string{"api", "cmd", "controller", "deploy", "schedule", "test"} {
		err := fs.WalkDir(repository, dir, func(file string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			for _, target := range mention.FindAllString(read(t, file), -1) {
				if err := resolve(repository, "README.md", target); err != nil {
					t.Errorf("%s: %v", file, err)
				}
			}
			return nil
		})
		if err != nil {
			t.Error(err)
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	readme := read(t, "README.md")
	for _, page := range pages(t) {
		if !strings.Contains(readme, "]("+page+")") {
			t.Errorf("README.md has no link to %s", page)
		}
	}
}

func TestABrokenLinkIsFound(t *testing.T) {
	files := fstest.MapFS{"a/b.md": {Data: []byte("## 1. It's `here`\n```\n# comment\n```\n")}}
	for target, works := range map[string]bool{
		"#1-its-here": true, "../a/b.md#1-its-here": true, "b.md": true, "c.md": false, "#there": false, "#comment": false,
	} {
		if err := resolve(files, "a/b.md", target); (err == nil) != works {
			t.Errorf("%s: got the error %v", target, err)
		}
	}
}

func resolve(files fs.FS, from, target string) error {
	file, anchor, _ := strings.Cut(target, "#")
	if file == "" {
		file = path.Base(from)
	}
	file = path.Join(path.Dir(from), file)
	if anchor == "" {
		_, err := fs.Stat(files, file)
		return err
	}
	page, err := fs.ReadFile(files, file)
	if err != nil {
		return err
	}
	found := slices.ContainsFunc(heading.FindAllStringSubmatch(code.ReplaceAllString(string(page), ""), -1), func(match []string) bool {
		return anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
	})
	if !found {
		return fmt.Errorf("%s has no heading for #%s", file, anchor)
	}
	return nil
}

func pages(t *testing.T) []string {
	t.Helper()
	found, err := fs.Glob(repository, "docs/*.md")
	if err != nil || len(found) == 0 {
		t.Fatalf("found no page (error: %v)", err)
	}
	return found
}

func read(t *testing.T, file string) string {
	t.Helper()
	content, err := fs.ReadFile(repository, file)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
