package wire

import "time"

//go:generate msgp -io=false -tests=false

// Limits and periods of a link.
const (
	// MaxPayload is the largest message that the broker carries.
	MaxPayload = 8 << 20
	// ConnectTimeout is how long a client gives one try at connecting. A refusal
	// within it is the registry's word, and not the sign of an outage.
	ConnectTimeout = 4 * time.Second
	// Silence is how long an attached actor may go unheard.
	Silence = 15 * time.Second
	// LinkExpiry is how long a partition remembers a link that it does not hear.
	LinkExpiry = 15 * time.Minute
	// MaxUnanswered bounds one agent's sends that await their receipts, by
	// [SendWeight].
	MaxUnanswered = 4096
)

// SendWeight is what a message counts for against [MaxUnanswered]: one, and
// one more for each 16 KiB.
func SendWeight(text string) int { return 1 + len(text)>>14 }

// Frame is one NATS message on a link. It carries many agents' items.
type Frame struct {
	// Seq numbers the frame, from 1. A frame with no number only acknowledges,
	// and shows that its sender is alive.
	Seq uint64 `msg:"seq,omitempty"`
	// Ack is the last frame from the other end that has been taken.
	Ack uint64 `msg:"ack,omitempty"`
	// Items are the frame's items, end to end.
	Items []byte `msg:"items,omitempty,zerocopy"`
	// Mail are [Mail] items. They are not stored with the frame, because the
	// mailbox holds them: a new owner hands them over again in later frames.
	Mail []byte `msg:"mail,omitempty,zerocopy"`
	// Close, on a numbered frame, ends the link once the items are taken.
	Close bool `msg:"close,omitempty"`
	// Known says that the link has been acknowledged before, so that a
	// partition that has forgotten it does not take it for a new one.
	Known bool `msg:"known,omitempty"`
	// Resend asks for every unacknowledged frame now.
	Resend bool `msg:"resend,omitempty"`
	// Error says that the partition has ended the link, and why.
	Error *Error `msg:"error,omitempty"`
}

// Hello is what a client learns when it connects.
type Hello struct {
	Protocol   int `msg:"protocol"`
	Partitions int `msg:"partitions"`
	// HeartbeatMs is how often the client must be heard on each of its links.
	HeartbeatMs int64 `msg:"heartbeat"`
}
