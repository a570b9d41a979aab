package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	yamlErrorPrefix = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// kubectl reads YAML 1.1, in which these are not strings.
	oldTrue  = regexp.MustCompile(`^(y|Y|yes|Yes|YES|on|On|ON)$`)
	oldFalse = regexp.MustCompile(`^(n|N|no|No|NO|off|Off|OFF)$`)

	bareStar = regexp.MustCompile(`^[^#"']*(:|-)\s+(\*[ /]|@)`)
)

func parseYAML(data []byte) ([]*Value, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var documents []*Value
	var c converter
	for {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return documents, explainSyntax(err, data)
		}
		for _, root := range node.Content {
			document, err := c.convert(root, 1)
			if err != nil {
				return documents, err
			}
			documents = append(documents, document)
		}
	}
}

// explainSyntax adds the likely cause, where the parser's words would not suggest it.
func explainSyntax(err error, data []byte) error {
	reason, line := err.Error(), 1
	if match := yamlErrorPrefix.FindStringSubmatch(reason); match != nil {
		reason = reason[len(match[0]):]
		if number, err := strconv.Atoi(match[1]); err == nil {
			line = number
		}
	}
	if strings.HasPrefix(reason, "exceeded max depth") {
		return tooDeep(line)
	}
	reason = Shorten(reason)
	var text []byte
	if lines := bytes.SplitN(data, []byte("\n"), line+1); len(lines) >= line {
		text = lines[line-1]
	}
	switch {
	case bareStar.Match(text):
		reason += "; put quotes around a schedule that begins with * or @"
	case bytes.HasPrefix(bytes.TrimLeft(text, " "), []byte("\t")):
		reason += "; indent with spaces, not tabs"
	case bytes.HasPrefix(text, []byte("```")):
		reason += "; remove the Markdown fence"
	case bytes.Contains(data, []byte("\u00a0")):
		reason += "; replace the no-break spaces, as pasted from a web page, with spaces"
	case bytes.Contains(data, []byte("{{")):
		reason += "; " + renderFirst
	}
	return &Error{line, "invalid YAML: " + reason}
}

const renderFirst = "if this is a template, render it first"

// converter expands aliases within a budget for the whole file.
type converter struct {
	// aliasLine is the line of the outermost alias being expanded, or 0.
	aliasLine  int
	aliasBytes int
}

func (c *converter) convert(node *yaml.Node, depth int) (*Value, error) {
	if depth > maxDepth {
		return nil, tooDeep(node.Line)
	}
	if c.aliasLine != 0 {
		const perValue = 16
		if c.aliasBytes += perValue + len(node.Value); c.aliasBytes > maxAliasBytes {
			return nil, &Error{c.aliasLine, fmt.Sprintf("its aliases expand past the limit of %d MiB", maxAliasBytes>>20)}
		}
	}
	switch node.Kind {
	case yaml.AliasNode:
		if c.aliasLine == 0 {
			c.aliasLine = node.Line
			defer func() { c.aliasLine = 0 }()
		}
		return c.convert(node.Alias, depth)
	case yaml.MappingNode:
		return c.object(node, depth)
	case yaml.SequenceNode:
		list := &Value{kind: kindList, line: node.Line}
		for _, child := range node.Content {
			item, err := c.convert(child, depth+1)
			if err != nil {
				return nil, err
			}
			list.items = append(list.items, item)
		}
		return list, nil
	default:
		return scalar(node), nil
	}
}

func (c *converter) object(node *yaml.Node, depth int) (*Value, error) {
	object := &Value{kind: kindObject, line: node.Line}
	var merged []*Value
	for i := 0; i+1 < len(node.Content); i += 2 {
		keyNode := node.Content[i]
		key, err := c.convert(keyNode, depth+1)
		if err != nil {
			return nil, err
		}
		value, err := c.convert(node.Content[i+1], depth+1)
		switch {
		case err != nil:
			return nil, err
		case key.kind == kindObject, key.kind == kindList:
			return nil, &Error{keyNode.Line, "invalid YAML: a key must be a string; " + renderFirst}
		case keyNode.Tag != "!!merge":
			object.members = append(object.members, member{key.text, keyNode.Line, value})
		case value.kind == kindList:
			merged = append(merged, value.items...)
		default:
			merged = append(merged, value)
		}
	}
	return object, merge(object, merged)
}

// merge adds the keys that an object lacks, so an override is no duplicate.
func merge(object *Value, sources []*Value) error {
	if len(sources) == 0 {
		return nil
	}
	present := map[string]bool{}
	for _, m := range object.members {
		present[m.key] = true
	}
	for _, source := range sources {
		if source.kind != kindObject {
			return &Error{source.line, "invalid YAML: << can merge only objects"}
		}
		for _, m := range source.members {
			if !present[m.key] {
				present[m.key] = true
				object.members = append(object.members, m)
			}
		}
	}
	return nil
}

func scalar(node *yaml.Node) *Value {
	v := &Value{kind: kindString, line: node.Line, text: node.Value}
	var whole int64
	var fraction float64
	switch tag, plain := node.ShortTag(), node.Style == 0; {
	case tag == "!!null":
		v.kind = kindNull
	case tag == "!!bool":
		v.kind, v.text = kindBoolean, strings.ToLower(node.Value)
	case tag == "!!int" && node.Decode(&whole) == nil:
		v.kind, v.text = kindNumber, strconv.FormatInt(whole, 10)
	case (tag == "!!int" || tag == "!!float") && node.Decode(&fraction) == nil:
		v.kind, v.text = kindNumber, strconv.FormatFloat(fraction, 'f', -1, 64)
	case plain && oldTrue.MatchString(node.Value):
		v.kind, v.text = kindBoolean, "true"
	case plain && oldFalse.MatchString(node.Value):
		v.kind, v.text = kindBoolean, "false"
	}
	return v
}
