package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strconv"
)

// jsonParser reads tokens, because whole values would lose lines and repeated keys.
type jsonParser struct {
	decoder *json.Decoder
	data    []byte
	// line is the line at offset.
	line, offset int
}

func parseJSON(data []byte) ([]*Value, error) {
	p := jsonParser{decoder: json.NewDecoder(bytes.NewReader(data)), data: data, line: 1}
	p.decoder.UseNumber()
	var documents []*Value
	for len(bytes.TrimSpace(data[p.offset:])) > 0 {
		document, err := p.value(1)
		if err != nil {
			return documents, err
		}
		documents = append(documents, document)
	}
	return documents, nil
}

func (p *jsonParser) token() (json.Token, error) {
	token, err := p.decoder.Token()
	end := int(p.decoder.InputOffset())
	p.line += bytes.Count(p.data[p.offset:end], []byte("\n"))
	p.offset = end
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, &Error{p.line, "invalid JSON: it ends too soon"}
	case err != nil:
		return nil, &Error{p.line, "invalid JSON: " + err.Error()}
	}
	return token, nil
}

func (p *jsonParser) value(depth int) (*Value, error) {
	if depth > maxDepth {
		return nil, tooDeep(p.line)
	}
	token, err := p.token()
	if err != nil {
		return nil, err
	}
	v := &Value{kind: kindNull, line: p.line}
	switch token := token.(type) {
	case string:
		v.kind, v.text = kindString, token
	case json.Number:
		v.kind, v.text = kindNumber, token.String()
	case bool:
		v.kind, v.text = kindBoolean, strconv.FormatBool(token)
	case json.Delim:
		if v.kind = kindList; token == '{' {
			v.kind = kindObject
		}
		for p.decoder.More() {
			if err := p.addChild(v, depth+1); err != nil {
				return nil, err
			}
		}
		_, err = p.token()
	}
	return v, err
}

func (p *jsonParser) addChild(parent *Value, depth int) error {
	first, err := p.value(depth)
	if err != nil {
		return err
	}
	if parent.kind == kindList {
		parent.items = append(parent.items, first)
		return nil
	}
	value, err := p.value(depth)
	parent.members = append(parent.members, member{first.text, first.line, value})
	return err
}
