package oracle

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

var descriptors = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

// bounds is what a field may hold. The first name stands for low.
type bounds struct {
	low, high int
	names     []string
}

var fieldBounds = [5]bounds{
	{low: 0, high: 59},
	{low: 0, high: 23},
	{low: 1, high: 31},
	{low: 1, high: 12, names: strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec")},
	{low: 0, high: 6, names: strings.Fields("sun mon tue wed thu fri sat")},
}

// ParsePattern reads five cron fields, or a descriptor such as @daily.
func ParsePattern(expression string) (*Pattern, error) {
	texts := strings.Fields(cmp.Or(descriptors[expression], expression))
	if len(texts) != len(fieldBounds) {
		return nil, fmt.Errorf("%q does not have five fields", expression)
	}
	p := &Pattern{}
	for i, field := range []*Field{&p.Minute, &p.Hour, &p.Day, &p.Month, &p.Weekday} {
		field.text = strings.ReplaceAll(texts[i], "?", "*")
		if field.text == "*/1" {
			field.text = "*"
		}
		for part := range strings.FieldsFuncSeq(field.text, func(r rune) bool { return r == ',' }) {
			values, err := fieldBounds[i].parseRange(part)
			if err != nil {
				return nil, fmt.Errorf("%q: %w", expression, err)
			}
			field.values |= values
		}
	}
	return p, nil
}

// parseRange reads "*", "a" or "a-b", with or without "/step".
func (b bounds) parseRange(text string) (uint64, error) {
	text, stepText, stepped := strings.Cut(text, "/")
	lowText, highText, ranged := strings.Cut(text, "-")
	low, high, step := b.low, b.high, 1
	var lowErr, highErr, stepErr error
	if stepped {
		step, stepErr = strconv.Atoi(stepText)
	}
	if text != "*" {
		low, lowErr = b.parseValue(lowText)
		if ranged {
			high, highErr = b.parseValue(highText)
		} else if !stepped {
			high = low
		}
	}
	if err := errors.Join(lowErr, highErr, stepErr); err != nil {
		return 0, err
	}
	if low < b.low || high > b.high || low > high || step < 1 {
		return 0, fmt.Errorf("%q is out of range", text)
	}
	return EveryNth(step, low, high).values, nil
}

func (b bounds) parseValue(text string) (int, error) {
	if i := slices.Index(b.names, strings.ToLower(text)); i >= 0 {
		return b.low + i, nil
	}
	return strconv.Atoi(text)
}
