package client

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/comity/comity/internal/link"
	"github.com/comity/comity/pkg/wire"
)

const (
	// frameSize is the size at which a frame takes no more items.
	frameSize = 256 << 10
	// maxYields bounds how long the flusher lets a frame grow.
	maxYields = 64
)

// subscriber is a request that goes on getting items after its answer. Its
// methods are called with the link's lock held.
type subscriber interface {
	take(wire.Item) error
	lose(cause error)
}

// channel is the client's end of a link to one partition.
type channel struct {
	client       *Client
	subject      string
	subscription *nats.Subscription
	opened       time.Time
	wake         chan struct{}
	stopped      chan struct{}
	dead         atomic.Bool

	mu      sync.Mutex
	err     error
	closing bool

	open     []byte // the items of the next frame
	sizeHint int
	seq      uint64
	outbox   link.Outbox
	known    bool // the partition has acknowledged a frame

	taken     uint64
	owed      int // the weight of the frames taken and not yet acknowledged
	askResend bool

	send        wire.Send // reused, so that a send allocates nothing here
	number      uint64
	calls       map[uint64]*call
	subscribers map[uint64]subscriber
	unanswered  map[string]int // by sender
	room        chan struct{}  // closed when a blocked sender should look again
}

func openChannel(c *Client, place wire.Place) (*channel, error) {
	session := newSession()
	ch := &channel{
		client: c, subject: wire.InSubject(c.tokenID, place.String(), session),
		opened: time.Now().Round(0), // the wall clock also counts the time that a laptop sleeps
		wake:   make(chan struct{}, 1), stopped: make(chan struct{}),
		calls: map[uint64]*call{}, subscribers: map[uint64]subscriber{}, unanswered: map[string]int{},
	}
	var err error
	ch.subscription, err = c.conn.Subscribe(wire.OutSubject(c.tokenID, place.String(), session), ch.receive)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrUnreachable, err)
	}
	go ch.run()
	return ch, nil
}

func (ch *channel) kick() {
	select {
	case ch.wake <- struct{}{}:
	default:
	}
}

// run is the flusher: the only goroutine that publishes on the link.
func (ch *channel) run() {
	defer func() { _ = ch.subscription.Unsubscribe() }()
	ticker := time.NewTicker(link.Tick)
	defer ticker.Stop()
	heartbeat := time.Duration(ch.client.hello.HeartbeatMs) * time.Millisecond
	var frames []wire.Frame
	var encoded []byte
	var lastSent time.Time
	for {
		select {
		case <-ch.stopped:
			return
		case <-ch.wake:
			ch.letFrameGrow()
			frames = ch.dueFrames(frames[:0], false)
		case <-ticker.C:
			frames = ch.dueFrames(frames[:0], ch.tick() || time.Since(lastSent) >= heartbeat)
		}
		for i := range frames {
			// A frame that is not sent, or is lost, is sent again.
			encoded = wire.Append(encoded[:0], &frames[i])
			_ = ch.client.conn.Publish(ch.subject, encoded)
			lastSent = time.Now()
		}
		clear(frames)
	}
}

// letFrameGrow yields for as long as other goroutines add to the frame. It
// never waits for one that is not ready to run.
func (ch *channel) letFrameGrow() {
	size := -1
	for range maxYields {
		ch.mu.Lock()
		before := size
		size = len(ch.open)
		ch.mu.Unlock()
		if size <= before {
			return
		}
		runtime.Gosched()
	}
}

// tick reports whether an acknowledgement is owed.
func (ch *channel) tick() bool {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.outbox.Tick()
	if !ch.known && time.Since(ch.opened) > wire.LinkExpiry/2 {
		// The partition may have taken the first frame and be about to forget
		// so. A repeat after that would be a second message.
		ch.failLocked(ErrLinkExpired)
	}
	return ch.owed > 0
}

// dueFrames appends what is to be sent now. With mustSpeak there is something,
// if only an acknowledgement.
func (ch *channel) dueFrames(frames []wire.Frame, mustSpeak bool) []wire.Frame {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if ch.err != nil {
		return frames
	}
	if len(ch.open) > 0 {
		ch.seal(false)
	}
	for frame, ok := ch.outbox.Next(); ok; frame, ok = ch.outbox.Next() {
		frames = append(frames, frame)
	}
	if len(frames) == 0 && ch.seq > 0 && !ch.closing && (mustSpeak || ch.askResend || ch.owed >= frameSize) {
		frames = append(frames, wire.Frame{})
	}
	for i := range frames {
		frames[i].Ack, frames[i].Known, frames[i].Resend = ch.taken, ch.known, ch.askResend
		ch.owed, ch.askResend = 0, false
	}
	return frames
}

func (ch *channel) seal(last bool) {
	ch.seq++
	ch.outbox.Add(wire.Frame{Seq: ch.seq, Items: ch.open, Close: last})
	ch.open, ch.sizeHint = nil, len(ch.open)
}

func (ch *channel) reconnected() {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.outbox.Rewind()
	ch.askResend = true
	ch.kick()
}

// receive takes a frame from the partition. It never blocks on the user.
func (ch *channel) receive(message *nats.Msg) {
	var frame wire.Frame
	if _, err := frame.UnmarshalMsg(message.Data); err != nil {
		return
	}
	ch.mu.Lock()
	defer ch.mu.Unlock()
	if frame.Error != nil {
		ch.failLocked(frame.Error)
	}
	if ch.err != nil {
		return
	}
	ch.known = ch.known || frame.Ack > 0 || frame.Seq > 0
	if ch.outbox.Acknowledge(frame.Ack); frame.Resend {
		ch.outbox.Rewind()
	}
	if frame.Seq != 0 {
		ch.owed += link.Weight(&frame)
	}
	if frame.Seq == ch.taken+1 {
		ch.taken++
		// Mail goes first, so that what a receipt speaks of can be read at once.
		if err := errors.Join(ch.dispatch(frame.Mail), ch.dispatch(frame.Items)); err != nil {
			ch.failLocked(err)
		}
	}
	ch.makeRoom()
	if ch.closing && ch.outbox.Size() == 0 {
		ch.failLocked(ErrClosed)
	} else if ch.outbox.HasNext() || ch.owed >= frameSize {
		ch.kick()
	}
}

func (ch *channel) dispatch(items []byte) error {
	for len(items) > 0 {
		item, rest, err := wire.NextItem(items)
		if err != nil {
			return err
		}
		items = rest
		if item.Kind <= wire.KindError {
			ch.complete(item)
		} else if to := ch.subscribers[item.Number]; to != nil {
			if item.Kind == wire.KindDetached {
				delete(ch.subscribers, item.Number)
			}
			if err := to.take(item); err != nil {
				return err
			}
		}
	}
	return nil
}

func (ch *channel) beginClose() {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	switch {
	case ch.err != nil || ch.closing:
	case ch.seq == 0 && len(ch.open) == 0:
		ch.failLocked(ErrClosed)
	default:
		ch.closing = true
		ch.seal(true)
		ch.kick()
	}
}

func (ch *channel) fail(cause error) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	ch.failLocked(cause)
}

// failLocked ends the link, and all that depends on it.
func (ch *channel) failLocked(cause error) {
	if ch.err != nil {
		return
	}
	ch.err = cause
	ch.dead.Store(true)
	for _, waiting := range ch.calls {
		waiting.err = cause
		waiting.done <- struct{}{}
	}
	for _, subscribed := range ch.subscribers {
		subscribed.lose(cause)
	}
	clear(ch.calls)
	clear(ch.subscribers)
	ch.makeRoom()
	close(ch.stopped)
}
