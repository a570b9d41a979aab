package manifest

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"
)

const (
	renderFirst = "if this is a template, render it first"
	// maxEvidence is how many bytes are searched for a hint, so that a large file is refused quickly.
	maxEvidence = 64 << 10
)

var parserPrefix = regexp.MustCompile(`^.*?yaml: (?:line (\d+): )?`)

// syntaxHints are the likely causes of a syntax error, which the parser's words would not suggest.
var syntaxHints = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile(`\x00`), "it is not text in UTF-8, or in UTF-16 with a byte-order mark"},
	{regexp.MustCompile(`(?m)^([\d*][\d*,/-]*[ \t]+){2}([\w*,/-]+[ \t]+){3}\S|^@[a-z]+ `), "it looks like a crontab, which is not a manifest"},
	{regexp.MustCompile(`(?m)^[ -]*(\w+:|-) +(\*[ /]|@)`), "put quotes around a schedule that begins with * or @"},
	{regexp.MustCompile("(?m)^```"), "remove the Markdown fence"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[\w-]`), "indent with spaces, not tabs"},
	{regexp.MustCompile(`\x{a0}`), "replace the no-break spaces, as pasted from a web page, with spaces"},
	{regexp.MustCompile(`\{\{`), renderFirst},
}

// explainSyntax gives the parser's error a line and, if it can, a likely cause.
func explainSyntax(err error, text []byte) *Error {
	reason, line := err.Error(), 1
	if match := parserPrefix.FindStringSubmatch(reason); match != nil {
		reason = reason[len(match[0]):]
		if number, err := strconv.Atoi(match[1]); err == nil {
			line = number
		}
	}
	if strings.HasPrefix(reason, "exceeded max depth") {
		return &Error{Line: line, Reason: tooDeep}
	}
	reason = "invalid YAML: " + Shorten(reason)
	// The error's own line is the best evidence, but the parser often notices a mistake late.
	lines := bytes.SplitN(text, []byte("\n"), line+1)
	for _, evidence := range [][]byte{lines[min(line, len(lines))-1], text} {
		for _, hint := range syntaxHints {
			if hint.pattern.Match(evidence[:min(len(evidence), maxEvidence)]) {
				return &Error{Line: line, Reason: reason + "; " + hint.advice}
			}
		}
	}
	return &Error{Line: line, Reason: reason}
}
