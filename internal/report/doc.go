// Package report works out what the plugin says, as plain values: List, Why,
// HistoryEntry, Load and Status. The commands and the page each print these.
//
// It makes no request, reads no clock, and knows nothing of flags, colour or
// HTML. Its sentences may hold other people's text, which the printer must
// make safe. The JSON of its types only ever gains fields.
package report
