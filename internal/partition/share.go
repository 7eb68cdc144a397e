package partition

import (
	"github.com/comity/comity/internal/link"
	"github.com/comity/comity/pkg/wire"
)

// What one link, and all the links of one token, may cost a partition.
const (
	// maxQueued is twice what an honest sender has on the wire.
	maxQueued      = 2 * link.Window
	maxTokenQueued = 16 * link.Window
	// maxUnread is how far a client may fall behind on its answers before its
	// requests wait.
	maxUnread      = 4 * link.Window
	maxTokenUnread = 16 * link.Window
	// maxTokenLinks counts closed links too, for as long as they are remembered.
	maxTokenLinks = 1 << 16
)

// share is what a token's links hold together. Each link to a partition has
// one of its own, which bounds nothing: those links always drain.
type share struct {
	links          int
	queued, unread int
}

func (t *linkTable) shareOf(tokenID string) *share {
	issued := wire.IssuedID(tokenID)
	if t.shares[issued] == nil {
		t.shares[issued] = &share{}
	}
	return t.shares[issued]
}

func (l *Link) addQueued(size int) {
	l.queuedSize += size
	l.share.queued += size
}

func (l *Link) dropQueue() {
	l.addQueued(-l.queuedSize)
	l.queue = nil
}

// addUnread counts what was sent on the link, or with a negative size what the
// other end has acknowledged.
func (l *Link) addUnread(size int) {
	if !l.record.Closed {
		l.unread += size
		l.share.unread += size
	}
}

func (l *Link) hasQueueRoom() bool {
	return l.queuedSize < maxQueued && l.share.queued < maxTokenQueued
}

// mayBeServed reports whether the link's next item may be taken.
func (l *Link) mayBeServed() bool {
	return len(l.queue) > 0 && (l.isPeer() || l.unread < maxUnread && l.share.unread < maxTokenUnread)
}
