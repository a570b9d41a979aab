package notify

import (
	"net/url"
	"time"
)

// service is what sets one type of receiver apart.
type service struct {
	// inFlight is how many requests may be made at once. No two are about one CronJob.
	inFlight int
	// audience is Checks for one that limits the rate for each CronJob.
	audience Audience
	// takesToken means that it may be given a bearer token. retires means that a 410 is for good.
	takesToken, retires bool
	// notFound says what a 404 may mean.
	notFound string
	// compose makes one request from the start of what waits. It sets taken on the lines that it uses,
	// which are the first ones, and always takes something.
	compose func(base *url.URL, waiting []*line) request
}

// Audience says who reads what a receiver gets.
type Audience uint8

const (
	// Programs hear of each run that a policy asks for.
	Programs Audience = iota
	// People hear once of each problem.
	People
	// Checks hear of every start and end, and of nothing else.
	Checks
)

// Traits decide what a receiver is told.
type Traits struct {
	Audience Audience
	// Logs means that it may be given the text of a kept log.
	Logs bool
}

// heartbeat gets no notifications.
var heartbeat = &service{takesToken: true}

var services = map[string]*service{
	"slack": {inFlight: 1, audience: People, compose: composeSlack},
	"healthchecks": {
		inFlight: 16, audience: Checks, compose: oneByOne(ping),
		notFound: "the account may have no room for another check, the ping key may be wrong, or the URL has create=0 and the check does not exist",
	},
	"cloudevents": {inFlight: 16, takesToken: true, retires: true, compose: oneByOne(cloudEvent)},
	"heartbeat":   heartbeat,
}

// request is one POST.
type request struct {
	url         *url.URL
	contentType string
	body        []byte
	// pause is how long the receiver is left alone after its reply.
	pause time.Duration
}

func oneByOne(compose func(*url.URL, *Message) request) func(*url.URL, []*line) request {
	return func(base *url.URL, waiting []*line) request {
		waiting[0].taken = 1
		return compose(base, &waiting[0].items[0].message)
	}
}
