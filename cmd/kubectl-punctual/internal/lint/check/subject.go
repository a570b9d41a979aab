package check

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/cmd/kubectl-punctual/internal/lint/manifest"
)

// maxFindings is for one object.
const maxFindings = 100

// subject gathers the findings of one object.
type subject struct {
	kind string
	meta *metav1.ObjectMeta
	file string
	// source is nil for an object that a cluster has accepted.
	source   *manifest.Source
	findings []Finding
}

func (s *subject) stored() bool { return s.source == nil }

func (s *subject) addAt(r rule, path string, line int, message string) {
	if len(s.findings) < maxFindings {
		s.findings = append(s.findings, Finding{
			Severity: r.severity, Check: r.name, File: s.file, Line: line, Kind: s.kind,
			Namespace: manifest.Shorten(s.meta.Namespace), Name: manifest.Shorten(s.meta.Name), Field: path, Message: message,
		})
	}
}

// add drops a finding that only follows from a field that could not be decoded.
func (s *subject) add(r rule, path, message string) {
	line := 0
	if !s.stored() {
		if s.undecoded(path) {
			return
		}
		line = s.source.Line(path)
	}
	s.addAt(r, path, line, message)
}

func (s *subject) undecoded(path string) bool {
	return !s.stored() && slices.ContainsFunc(s.source.Faults, func(fault manifest.Fault) bool {
		rest, below := strings.CutPrefix(path, fault.Meant)
		isSet := fault.Cause == manifest.UnknownField && s.source.Has(fault.Meant)
		return fault.Meant != "" && !isSet && below && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

func (s *subject) addFaults() {
	rules := map[manifest.Cause]rule{
		manifest.UnknownField: ruleUnknownField, manifest.WrongType: ruleWrongType, manifest.DuplicateKey: ruleDuplicateKey,
	}
	for _, fault := range s.source.Faults {
		s.addAt(rules[fault.Cause], fault.Field, fault.Line, fault.Message)
	}
}

func (s *subject) oneOf(path, value string, allowed ...string) {
	if slices.Contains(allowed, value) {
		return
	}
	message := fmt.Sprintf("must be one of %s, not %s", strings.Join(allowed, ", "), quote(value))
	if meant := manifest.Closest(value, allowed); meant != "" {
		message += fmt.Sprintf("; did you mean %q?", meant)
	}
	s.add(ruleValue, path, message)
}

func notNegative[N int32 | int64](s *subject, path string, value *N) {
	if value != nil && *value < 0 {
		s.add(ruleValue, path, fmt.Sprintf("must be 0 or more, not %d", *value))
	}
}

func quote(text string) string { return fmt.Sprintf("%q", manifest.Shorten(text)) }

func item(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
