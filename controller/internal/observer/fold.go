package observer

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/punctual-cron/punctual/api/v1alpha1"
	"github.com/punctual-cron/punctual/controller/internal/notify"
	"github.com/punctual-cron/punctual/internal/plan"
)

// fold leaves at most maxUnsent of the letters that pass a test. The receiver with the most
// gets a count in place of its oldest, and failures are the last to go.
func fold(letters []letter, counts func(*letter) bool) (_ []letter, omitted int) {
	if len(letters) <= maxUnsent {
		return letters, 0
	}
	letters = slices.Clone(letters)
	for {
		receiver, total := busiest(letters, counts)
		if total <= maxUnsent {
			return letters, omitted
		}
		find := func(test func(*letter) bool) int {
			return slices.IndexFunc(letters, func(l letter) bool { return l.Receiver == receiver && counts(&l) && test(&l) })
		}
		// The newest stays, so that the last word is true.
		newest := ""
		for i := range letters {
			if letters[i].Receiver == receiver {
				newest = letters[i].ID
			}
		}
		oldest := find(func(l *letter) bool { return l.Omitted == 0 && l.When != v1alpha1.WhenFailed && l.ID != newest })
		if oldest < 0 {
			oldest = find(func(l *letter) bool { return l.Omitted == 0 })
		}
		count := find(func(l *letter) bool { return l.Omitted > 0 })
		switch {
		case oldest < 0: // there are more receivers than places
			letters = slices.Delete(letters, count, count+1)
			continue
		case count < 0:
			letters[oldest] = countOf(&letters[oldest], &letter{})
		default:
			letters[count] = countOf(&letters[oldest], &letters[count])
			letters = slices.Delete(letters, oldest, oldest+1)
		}
		omitted++
	}
}

func busiest(letters []letter, counts func(*letter) bool) (receiver string, total int) {
	each := map[string]int{}
	for i := range letters {
		if l := &letters[i]; counts(l) {
			total++
			each[l.Receiver]++
			if each[l.Receiver] > each[receiver] {
				receiver = l.Receiver
			}
		}
	}
	return receiver, total
}

// countOf returns a count with one more letter in it.
func countOf(l, count *letter) letter {
	from, until := plan.Earliest(count.Run.Start.Time, l.Made.Time), plan.Latest(count.Run.End.Time, l.Made.Time)
	return letter{Unsent: v1alpha1.Unsent{
		ID: l.ID + "." + string(notify.WhenOmitted), Receiver: l.Receiver, Made: metav1.NewTime(until), Omitted: count.Omitted + 1,
		Run: v1alpha1.Run{Start: metav1.NewTime(from), End: metav1.NewTime(until)},
	}}
}
