package plan

import (
	"fmt"
	"hash/fnv"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"k8s.io/apimachinery/pkg/util/duration"
)

// Event reasons. The first group are also the built-in controller's.
const (
	EventSuccessfulCreate    = "SuccessfulCreate"
	EventSuccessfulDelete    = "SuccessfulDelete"
	EventSawCompletedJob     = "SawCompletedJob"
	EventMissingJob          = "MissingJob"
	EventJobAlreadyActive    = "JobAlreadyActive"
	EventFailedCreate        = "FailedCreate"
	EventFailedDelete        = "FailedDelete"
	EventMissSchedule        = "MissSchedule"
	EventInvalidSchedule     = "InvalidSchedule"
	EventUnparseableSchedule = "UnparseableSchedule"
	EventUnsupportedSchedule = "UnsupportedSchedule"
	EventUnknownTimeZone     = "UnknownTimeZone"

	EventInvalidPolicy   = "InvalidPolicy"
	EventPolicyConflict  = "PolicyConflict"
	EventPolicyRequired  = "PolicyRequired"
	EventTooManyFailures = "TooManyFailures"
	EventStoredTimeAhead = "StoredTimeAhead"
	EventLedgerRebuilt   = "LedgerRebuilt"
	EventFailedRecord    = "FailedRecord"
	EventTakeOverIgnored = "TakeOverIgnored"
)

const maxMessageBytes = 1024

// Event is something to tell the CronJob's owner.
type Event struct {
	Warning bool
	Reason  string
	Message string
}

// NewEvent returns an event with a printable message.
func NewEvent(warning bool, reason, message string) Event {
	return Event{Warning: warning, Reason: reason, Message: Printable(message)}
}

// Printable bounds a message and removes control codes, since it may quote
// users' text and will be shown in terminals.
func Printable(message string) string {
	if len(message) > maxMessageBytes {
		message = message[:maxMessageBytes-len("...")] + "..."
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(message, ""))
}

func (p *planner) note(reason, format string, args ...any) {
	p.Events = append(p.Events, NewEvent(false, reason, fmt.Sprintf(format, args...)))
}

func (p *planner) warn(reason, format string, args ...any) {
	p.Events = append(p.Events, NewEvent(true, reason, fmt.Sprintf(format, args...)))
}

// warnOnce warns of a lasting condition when it begins, and reports whether that is now.
func (p *planner) warnOnce(reason, format string, args ...any) bool {
	message := fmt.Sprintf(format, args...)
	id := digest(message)
	p.warned = append(p.warned, id)
	if slices.Contains(p.ledger.Warned, id) {
		return false
	}
	p.Events = append(p.Events, NewEvent(true, reason, message))
	return true
}

func (p *planner) describeJob(job *Job) string {
	return fmt.Sprintf("Job %s, unfinished after %s", job.Name, duration.HumanDuration(max(0, p.now.Sub(job.Created))))
}

func stamp(t time.Time) string { return t.Format(time.RFC3339) }

// digest is part of the ledger's format: changing it would count outcomes twice.
func digest(text string) string {
	hash := fnv.New32a()
	_, _ = hash.Write([]byte(text))
	return strconv.FormatUint(uint64(hash.Sum32()), 36)
}
