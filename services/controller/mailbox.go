package controller

import (
	"iter"
	"slices"
	"sort"

	"github.com/comity/comity/internal/agent"
	"github.com/comity/comity/pkg/wire"
)

// keptSlots is the room that an empty mailbox keeps for its next messages.
const keptSlots = 2

// mailbox is an agent's unacknowledged mail, in order.
type mailbox struct {
	// slots are ordered by Seq. One with no ID is a hole that an
	// acknowledgement left, and the first skipped of them are all holes.
	slots   []wire.Mail
	skipped int
	count   int
	size    int
}

func (b *mailbox) add(mail *wire.Mail) {
	b.slots = append(b.slots, *mail)
	b.count++
	b.size += agent.MailSize(mail)
}

// from returns the slots whose Seq is at least seq.
func (b *mailbox) from(seq uint64) []wire.Mail {
	slots := b.slots[b.skipped:]
	i := sort.Search(len(slots), func(i int) bool { return slots[i].Seq >= seq })
	return slots[i:]
}

// after yields the mail that follows seq.
func (b *mailbox) after(seq uint64) iter.Seq[*wire.Mail] {
	return func(yield func(*wire.Mail) bool) {
		slots := b.from(seq + 1)
		for i := range slots {
			if !slots[i].ID.IsZero() && !yield(&slots[i]) {
				return
			}
		}
	}
}

// find returns the mail with that Seq or, where seq is zero, that id.
func (b *mailbox) find(seq uint64, id wire.ID) *wire.Mail {
	for mail := range b.after(max(seq, 1) - 1) {
		if mail.Seq == seq || seq == 0 && mail.ID == id {
			return mail
		}
		if seq != 0 {
			break
		}
	}
	return nil
}

func (b *mailbox) newest() uint64 {
	for _, mail := range slices.Backward(b.slots) {
		if !mail.ID.IsZero() {
			return mail.Seq
		}
	}
	return 0
}

// remove takes out a mail that find returned.
func (b *mailbox) remove(mail *wire.Mail) {
	b.count--
	b.size -= agent.MailSize(mail)
	*mail = wire.Mail{Seq: mail.Seq}
	for b.skipped < len(b.slots) && b.slots[b.skipped].ID.IsZero() {
		b.skipped++
	}
	if b.count > len(b.slots)/2 {
		return
	}
	b.slots, b.skipped = slices.DeleteFunc(b.slots, func(slot wire.Mail) bool { return slot.ID.IsZero() }), 0
	if cap(b.slots) > max(keptSlots, 4*b.count) {
		b.slots = append([]wire.Mail(nil), b.slots...)
	}
}
