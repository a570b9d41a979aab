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

// source is where an object was written. An object from a cluster has none.
type source struct {
	file         string
	written      manifest.Object
	decodeErrors []manifest.FieldError
	// accepted is what was written, less the fields with decodeErrors. It is kept for Punctual's own kinds.
	accepted map[string]any
}

func (s *source) place() string { return fmt.Sprintf("%s:%d", s.file, s.written.Line("metadata.name")) }

// reporter collects the findings of one object.
type reporter struct {
	kind     string
	meta     *metav1.ObjectMeta
	source   *source
	findings []Finding
}

// fromCluster is true for an object that the API server has validated already.
func (r *reporter) fromCluster() bool { return r.source == nil }

// failedToDecode reports whether a field is empty only because it, or a parent, could not be decoded.
func (r *reporter) failedToDecode(path string) bool {
	return !r.fromCluster() && slices.ContainsFunc(r.source.decodeErrors, func(err manifest.FieldError) bool {
		rest, below := strings.CutPrefix(path, err.LeftUnset)
		return err.LeftUnset != "" && below && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// add records a finding, unless it only follows from a field that could not be decoded.
func (r *reporter) add(broken rule, path, message string) {
	if len(r.findings) >= maxFindings || r.failedToDecode(path) {
		return
	}
	finding := r.newFinding(broken, path, message)
	if !r.fromCluster() {
		finding.Line = r.source.written.Line(path)
	}
	r.findings = append(r.findings, finding)
}

func (r *reporter) addDecodeErrors() {
	rules := map[manifest.Cause]rule{
		manifest.UnknownField: ruleUnknownField, manifest.WrongType: ruleWrongType, manifest.DuplicateKey: ruleDuplicateKey,
	}
	for _, err := range r.source.decodeErrors {
		if len(r.findings) < maxFindings {
			finding := r.newFinding(rules[err.Cause], err.Field, err.Message)
			finding.Line = err.Line
			r.findings = append(r.findings, finding)
		}
	}
}

func (r *reporter) newFinding(broken rule, path, message string) Finding {
	finding := Finding{
		Severity: broken.severity, Check: broken.name, Field: path, Message: message,
		Kind: r.kind, Namespace: manifest.Shorten(r.meta.Namespace), Name: manifest.Shorten(r.meta.Name),
	}
	if !r.fromCluster() {
		finding.File = r.source.file
	}
	return finding
}

func quote(text string) string { return fmt.Sprintf("%q", manifest.Shorten(text)) }

func item(path string, index int) string { return fmt.Sprintf("%s[%d]", path, index) }
