package notify

import (
	"context"
	"sync"
	"time"
)

const beatEvery = time.Minute

// Beat calls each heartbeat at once and then every minute, unless isWell says no. It returns when ctx ends.
// A call is never queued or repeated: a late one would vouch for a leader that may have fallen ill since.
func (d *Dispatcher) Beat(ctx context.Context, isWell func() bool) {
	ticker := d.clock.NewTicker(beatEvery)
	defer ticker.Stop()
	for {
		var calls sync.WaitGroup
		for _, r := range d.known() {
			if r.service == heartbeat && isWell() {
				calls.Go(func() { d.beat(ctx, r) })
			}
		}
		calls.Wait()
		select {
		case <-ctx.Done():
			return
		case <-ticker.C():
		}
	}
}

func (d *Dispatcher) beat(ctx context.Context, r *receiver) {
	call := request{url: r.url, contentType: "text/plain; charset=utf-8", body: []byte("Punctual is well" + inCluster(d.cluster) + "\n")}
	switch answer := post(ctx, d.client, r, call, d.clock.Now()); {
	case answer.verdict == delivered:
		d.metrics.sent.WithLabelValues(r.name).Inc()
	case ctx.Err() == nil:
		d.logger.Error(answer.problem, "Cannot call a heartbeat", "receiver", r.name)
	}
}
