package sage

import (
	"cmp"
	"errors"
	"slices"

	"github.com/comity/comity/pkg/client"
)

const (
	// window is how many of an agent's messages may be unacknowledged.
	window = 1024
	// Unwanted mail may take up half of the window, in number and in bytes.
	maxHeld     = window / 2
	maxHeldSize = 4 << 20
)

// ErrUnwanted is why a message is discarded when no behaviour has wanted it,
// and newer mail needs its room.
var ErrUnwanted = errors.New("no behaviour wants the message")

// letter is a message that is not acknowledged yet. The agent's lock guards it.
type letter struct {
	client.Message
	number int // its place in the order of arrival
	// pending counts the behaviours that have it, and have not settled it.
	pending int
	handled bool
}

// receive hands out the agent's mail until the attachment ends. It never waits
// for a hook: the window bounds what is queued.
func (a *agent) receive() {
	for number := 0; ; number++ {
		message, err := a.actor.Receive(a.life)
		if ended := a.actor.Err(); ended != nil {
			if !errors.Is(ended, client.ErrGone) && !errors.Is(ended, client.ErrClosed) {
				a.log.Warn("the node has lost the agent", "error", ended)
			}
			return
		}
		if err != nil {
			a.discard(message, err)
			_ = message.Ack()
			continue
		}
		a.mu.Lock()
		a.route(&letter{Message: message, number: number})
		a.mu.Unlock()
		a.makeRoom()
	}
}

// route queues a letter for each behaviour that wants it, or else holds it. The lock is held.
func (a *agent) route(l *letter) {
	for _, s := range a.slots {
		if s.listening() && s.wants(l) {
			s.run.enqueue(l)
		}
	}
	if l.pending == 0 {
		i, _ := slices.BinarySearchFunc(a.held, l, func(x, y *letter) int { return cmp.Compare(x.number, y.number) })
		a.held = slices.Insert(a.held, i, l)
		a.heldSize += len(l.Text)
	}
}

func (s *slot) listening() bool { return s.listens && s.run != nil && s.run.ctx.Err() == nil }

func (s *slot) wants(l *letter) bool { return len(s.topics) == 0 || slices.Contains(s.topics, l.Topic) }

// offerHeld gives a new run the held mail that it wants. The lock is held.
func (a *agent) offerHeld(run *Instance) {
	a.held = slices.DeleteFunc(a.held, func(l *letter) bool {
		if run.slot.wants(l) {
			run.enqueue(l)
			a.heldSize -= len(l.Text)
		}
		return l.pending > 0
	})
}

// makeRoom discards the oldest held mail while there is too much of it. If no
// behaviour listens, it is in nobody's way, and waits as it would for an absent actor.
func (a *agent) makeRoom() {
	var unwanted []*letter
	a.mu.Lock()
	for (len(a.held) > maxHeld || a.heldSize > maxHeldSize) && a.hasListener() {
		unwanted = append(unwanted, a.held[0])
		a.heldSize -= len(a.held[0].Text)
		a.held[0], a.held = nil, a.held[1:]
	}
	a.mu.Unlock()
	for _, l := range unwanted {
		a.discard(l.Message, ErrUnwanted)
		_ = l.Ack() // if this is lost, the message only comes again
	}
}

// hasListener reports whether a behaviour is set up and takes messages. The lock is held.
func (a *agent) hasListener() bool {
	for _, s := range a.slots {
		if s.listening() && s.run.isSetUp {
			return true
		}
	}
	return false
}

// settle notes that one behaviour has handled some letters, or never will.
func (a *agent) settle(handled bool, letters ...*letter) {
	a.mu.Lock()
	for _, l := range letters {
		if !handled && a.closing {
			continue // it stays in the mailbox, for this behaviour to get when it is resumed
		}
		l.handled = l.handled || handled
		if l.pending--; l.pending == 0 && l.handled {
			_ = l.Ack() // if this is lost, the message only comes again
		} else if l.pending == 0 {
			a.route(l)
		}
	}
	a.mu.Unlock()
	if !handled {
		a.makeRoom()
	}
}

// discard makes known that a message is given up.
func (a *agent) discard(message client.Message, why error) {
	a.log.Warn("a message is discarded", "id", message.ID, "from", message.From, "topic", message.Topic,
		"text", clipped(message.Text), "why", why)
	if told := a.host.node.Discarded; told != nil {
		told(message, why)
	}
}
