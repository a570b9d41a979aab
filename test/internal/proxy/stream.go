package proxy

import (
	"io"
	"sync/atomic"
)

// EndWatches ends every open watch as a server's timeout would, so that the
// client asks to resume it.
func (p *Proxy) EndWatches() {
	p.mu.Lock()
	watches := p.watches
	p.watches = nil
	p.mu.Unlock()
	for _, watch := range watches {
		watch.ended.Store(true)
		_ = watch.Close()
	}
}

// stream is the body of a watch.
type stream struct {
	io.ReadCloser
	ended atomic.Bool
}

func (s *stream) Read(data []byte) (int, error) {
	n, err := s.ReadCloser.Read(data)
	if err != nil && s.ended.Load() {
		err = io.EOF
	}
	return n, err
}
