package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const (
	maxBytes = 32 << 20
	// A value costs some hundred bytes of memory, however short its text.
	maxSeparators = 1_000_000
	maxDepth      = 100
	maxAliasBytes = 4 << 20
)

// Read returns the objects in a YAML or JSON stream, with each List replaced by its items.
func Read(r io.Reader) ([]*Value, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxBytes {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB; split it", maxBytes>>20)
	}
	if data, err = toUTF8(data); err != nil {
		return nil, err
	}
	if separators(data) > maxSeparators {
		return nil, fmt.Errorf("it has more lines, brackets and list entries than the limit of %d; split it", maxSeparators)
	}
	documents, err := parse(data)
	var objects []*Value
	for _, document := range documents {
		objects = appendObjects(objects, document)
	}
	return objects, err
}

// separators estimates the number of values before any memory is spent on them.
func separators(data []byte) (count int) {
	for _, separator := range []string{"\n", ",", "[", "{", "- ", "? "} {
		count += bytes.Count(data, []byte(separator))
	}
	return count
}

// parse tries JSON first, since YAML has neither all its escapes nor its streams.
func parse(data []byte) ([]*Value, error) {
	start := bytes.TrimSpace(data)
	if !bytes.HasPrefix(start, []byte("{")) && !bytes.HasPrefix(start, []byte("[")) {
		return parseYAML(data)
	}
	fromJSON, jsonErr := parseJSON(data)
	if jsonErr == nil {
		return fromJSON, nil
	}
	fromYAML, err := parseYAML(data)
	if err == nil || bytes.HasPrefix(start, []byte("{{")) {
		return fromYAML, err
	}
	return fromJSON, jsonErr
}

func toUTF8(data []byte) ([]byte, error) {
	if order, is := utf16Order(data); is {
		var err error
		if data, err = unicode.UTF16(order, unicode.UseBOM).NewDecoder().Bytes(data); err != nil {
			return nil, fmt.Errorf("it is not valid UTF-16: %w", err)
		}
	}
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, errors.New("it is not text in UTF-8 or UTF-16")
	}
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	// Files joined with cat have a byte-order mark at the start of each.
	data = bytes.ReplaceAll(bytes.TrimLeft(data, "\ufeff"), []byte("\n\ufeff"), []byte("\n"))
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			return nil, &Error{number, "the text is not UTF-8; save the file as UTF-8"}
		}
	}
	return data, nil
}

// utf16Order relies, without a byte-order mark, on a manifest's first character being ASCII.
func utf16Order(data []byte) (order unicode.Endianness, isUTF16 bool) {
	switch {
	case len(data) < 2:
		return order, false
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[1] == 0:
		return unicode.LittleEndian, true
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0:
		return unicode.BigEndian, true
	}
	return order, false
}

func appendObjects(objects []*Value, v *Value) []*Value {
	kind, items := v.Text("kind"), v.get("items")
	switch {
	case v.kind == kindList:
		items = v
	case v.kind != kindObject:
		return objects
	case items == nil || !strings.HasSuffix(kind, "List"):
		return append(objects, v)
	}
	for _, item := range items.items {
		// The API server leaves the type off the items of a typed list.
		if itemKind := strings.TrimSuffix(kind, "List"); itemKind != "" && item.kind == kindObject && item.get("kind") == nil {
			item.setDefault("kind", itemKind)
			item.setDefault("apiVersion", v.Text("apiVersion"))
		}
		objects = appendObjects(objects, item)
	}
	return objects
}
