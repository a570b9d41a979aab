package scheduler

import (
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/punctual-cron/punctual/controller/internal/notify"
	"github.com/punctual-cron/punctual/controller/internal/queue"
	"github.com/punctual-cron/punctual/internal/plan"
)

// Notifier delivers notifications in the background.
type Notifier interface {
	plan.Receivers
	// Send never blocks. It returns false if the message cannot be taken now. Otherwise
	// it calls done, later and once, when the message is delivered or given up.
	Send(receiver string, message notify.Message, done func()) bool
}

// deliveries is what has become of one CronJob's notices in this process.
type deliveries struct {
	// retry only sets a timer. Every plan tries again, so that a full queue delays no other receiver.
	retry backoff

	mu sync.Mutex // guards taken, which the notifier's goroutines write
	// taken has each delivery that the notifier has taken. There are few, and a map would be far larger.
	taken []takenDelivery
}

type takenDelivery struct {
	plan.Delivery
	ended bool
}

// index needs the lock.
func (d *deliveries) index(delivery plan.Delivery) int {
	return slices.IndexFunc(d.taken, func(taken takenDelivery) bool { return taken.Delivery == delivery })
}

func (d *deliveries) ended() (ended []plan.Delivery) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, taken := range d.taken {
		if taken.ended {
			ended = append(ended, taken.Delivery)
		}
	}
	return ended
}

// courier hands a ledger's notices to the notifier. They stay in the ledger until
// they are delivered, so that the next leader sends what this one could not.
type courier struct {
	notifier Notifier
	wake     func(queue.Key)
}

// handOver makes no request. It does not wait for the ledger to be stored: a notice
// that a crash takes with it is made again from the Job, with the same ID.
func (c *courier) handOver(e *evaluation, endedBefore []plan.Delivery) {
	d := &e.memory.deliveries
	d.mu.Lock()
	defer d.mu.Unlock()
	if e.known.Records.Recorded() {
		d.taken = slices.DeleteFunc(d.taken, func(taken takenDelivery) bool { return slices.Contains(endedBefore, taken.Delivery) })
	}
	if c.notifier == nil {
		return
	}
	key, cronJob, refused := e.known.CronJob.Key(), e.cronJob(), sets.Set[string](nil)
	for _, notice := range e.plan.Send {
		for _, receiver := range notice.To {
			delivery := plan.DeliveryOf(&notice, receiver)
			if d.index(delivery) >= 0 || refused.Has(receiver) {
				continue
			}
			message := notify.Message{
				ID: fmt.Sprintf("%s.%s.%s", cronJob.UID, delivery.When, delivery.Subject), When: notice.When,
				Namespace: cronJob.Namespace, CronJob: cronJob.Name, Run: notice.Run,
			}
			taken := c.notifier.Send(receiver, message, func() {
				d.end(delivery)
				c.wake(key)
			})
			if !taken {
				refused = refused.Union(sets.New(receiver))
				continue
			}
			d.taken = append(d.taken, takenDelivery{Delivery: delivery})
		}
	}
	if len(refused) == 0 {
		d.retry.reset()
	} else if d.retry.notBefore(e.now).IsZero() {
		d.retry.fail(e.now)
	}
}

func (d *deliveries) end(delivery plan.Delivery) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.taken[d.index(delivery)].ended = true
}
