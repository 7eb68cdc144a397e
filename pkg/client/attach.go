package client

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/comity/comity/pkg/wire"
)

// defaultWindow is how many messages an actor may hold unacknowledged.
const defaultWindow = 1024

// Attachment makes this program an agent's actor: the agent counts as present,
// and its mail comes as it is delivered. If the connection is lost for so long
// that the agent is disconnected, the client attaches again by itself. It is
// safe for concurrent use.
type Attachment struct {
	// Agent acts as this agent, and never as a later one of the same name.
	*Agent
	window int
	ended  context.Context
	cancel context.CancelCauseFunc

	// attaching is held while a request to attach is under way, and guards the rest of this group.
	attaching sync.Mutex
	channel   *channel
	number    uint64
	turn      uint64

	mu      sync.Mutex
	inbox   []wire.Mail
	read    int    // how many of inbox have been received
	lastSeq uint64 // mail up to here has been seen, and is dropped if it comes again
	arrived chan struct{}
}

// AttachOption adjusts an attachment.
type AttachOption func(*Attachment)

// WithWindow sets how many messages may be received and not yet acknowledged,
// before no more come. The default is 1,024, and 8 MiB bounds it too.
func WithWindow(messages int) AttachOption {
	return func(at *Attachment) { at.window = messages }
}

// Attach attaches to the agent, and displaces any other actor. If the agent was
// disconnected, its law is told that it has reconnected.
func (a *Agent) Attach(ctx context.Context, opts ...AttachOption) (*Attachment, error) {
	at := &Attachment{Agent: a.pinned(a.ref.Incarnation), window: defaultWindow, arrived: make(chan struct{}, 1)}
	at.ended, at.cancel = context.WithCancelCause(context.Background())
	for _, opt := range opts {
		opt(at)
	}
	at.attaching.Lock()
	defer at.attaching.Unlock()
	incarnation, err := at.attach(ctx)
	if err != nil {
		at.end(err)
		return nil, err
	}
	at.ref.Incarnation = incarnation
	return at, nil
}

func (at *Attachment) attach(ctx context.Context) (incarnation uint64, err error) {
	w, err := at.client.start(ctx, at.place, wire.KindAttach, &wire.Attach{Agent: at.ref, Window: at.window, Resume: at.turn}, at)
	if err != nil {
		return 0, err
	}
	at.channel, at.number = w.channel, w.number
	var answer wire.Attachment
	if err := w.result(ctx, &answer); err != nil {
		// The request may yet be taken, and must leave nobody attached.
		_ = at.channel.tell(wire.KindDetach, 0, at.forget())
		return 0, err
	}
	at.turn = answer.Turn
	return answer.Incarnation, nil
}

// forget stops mail coming here, and returns the request that detaches.
func (at *Attachment) forget() *wire.Detach {
	at.channel.mu.Lock()
	defer at.channel.mu.Unlock()
	delete(at.channel.attachments, at.number)
	return &wire.Detach{Address: at.ref.Address, Attach: at.number}
}

// resume attaches again, unless another actor has meanwhile.
func (at *Attachment) resume() {
	at.attaching.Lock()
	defer at.attaching.Unlock()
	if at.Err() != nil {
		return
	}
	_, err := at.attach(at.ended)
	switch {
	case errors.Is(err, ErrLinkExpired): // lose has started another try
	case errors.Is(err, ErrUnknownAgent):
		at.end(ErrGone.Withf("%s left its community while its actor was away", at.ref.Address))
	case err != nil:
		at.end(err)
	}
}

// take is given the attachment's items, by the link's goroutine.
func (at *Attachment) take(item wire.Item) error {
	if item.Kind == wire.KindMail {
		var mail wire.Mail
		_, err := mail.UnmarshalMsg(item.Body)
		if err == nil {
			at.add(&mail)
		}
		return err
	}
	return wire.Handle(item, func(detached *wire.Detached) error {
		if detached.Last != nil {
			at.add(detached.Last)
		}
		at.lose(&detached.Cause)
		return nil
	})
}

func (at *Attachment) add(mail *wire.Mail) {
	at.mu.Lock()
	defer at.mu.Unlock()
	if mail.Seq > at.lastSeq && at.ended.Err() == nil {
		at.lastSeq = mail.Seq
		at.inbox = append(at.inbox, *mail)
		at.signal()
	}
}

func (at *Attachment) signal() {
	select {
	case at.arrived <- struct{}{}:
	default:
	}
}

// lose deals with the end of the attachment at the system's side.
func (at *Attachment) lose(cause error) {
	switch {
	case errors.Is(cause, ErrLinkExpired):
		// Acknowledgements may be lost with the link, so all mail must come again.
		at.mu.Lock()
		at.inbox, at.read, at.lastSeq = nil, 0, 0
		at.mu.Unlock()
		go at.resume()
	case errors.Is(cause, wire.ErrSilent):
		go at.resume()
	default:
		at.end(cause)
	}
}

func (at *Attachment) end(cause error) {
	at.mu.Lock()
	defer at.mu.Unlock()
	at.cancel(cause)
	if !errors.Is(at.Err(), ErrGone) {
		// The mail is the next actor's. That of an agent that has left is nobody else's.
		at.inbox, at.read = nil, 0
	}
}

// Done returns a channel that is closed when the attachment has ended.
func (at *Attachment) Done() <-chan struct{} { return at.ended.Done() }

// Err returns why the attachment has ended, or nil if it has not.
func (at *Attachment) Err() error { return context.Cause(at.ended) }

// Receive returns the next message, which the caller must acknowledge. It
// returns [ErrDisplaced] once another actor has attached, [ErrClosed] after a
// detach, and [ErrGone] after the last message of an agent that has left, which
// is outOfCommunity.
func (at *Attachment) Receive(ctx context.Context) (Message, error) {
	for {
		if mail, ok, err := at.next(); ok {
			return at.message(&mail)
		} else if err != nil {
			return Message{}, err
		}
		select {
		case <-at.arrived:
		case <-at.Done():
		case <-ctx.Done():
			return Message{}, ctx.Err()
		}
	}
}

func (at *Attachment) next() (mail wire.Mail, ok bool, err error) {
	at.mu.Lock()
	defer at.mu.Unlock()
	if at.read == len(at.inbox) {
		return mail, false, at.Err()
	}
	mail, at.inbox[at.read] = at.inbox[at.read], wire.Mail{}
	if at.read++; at.read*2 >= len(at.inbox) {
		at.inbox, at.read = slices.Delete(at.inbox, 0, at.read), 0
	}
	if len(at.inbox) > 0 {
		at.signal() // for another goroutine that waits
	}
	return mail, true, nil
}

// Detach ends the attachment, and waits until the agent's law has been told
// that it is disconnected. Unacknowledged mail stays in the mailbox.
func (at *Attachment) Detach(ctx context.Context) error {
	at.end(ErrClosed)
	at.attaching.Lock()
	defer at.attaching.Unlock()
	w, err := at.channel.start(wire.KindDetach, at.forget(), nil)
	if err != nil {
		return nil // the link has ended, and the attachment with it
	}
	return w.result(ctx, &wire.None{})
}
