package client

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// maxUnreadChanges bounds, in bytes, what a watch holds for a slow reader.
const maxUnreadChanges = 64 << 20

// Watch is a stream of the changes to the tuples that match a template. It has
// no gap: if it cannot go on, it ends with an error.
type Watch struct {
	call   *call
	inbox  inbox[string]
	unread atomic.Int64
}

// Change is something that happened to a tuple.
type Change struct {
	// Kind is write, take, expire, cancel, return or park.
	Kind string
	Entry
}

// Watch returns once every later change is sure to come.
func (s *TupleSpace) Watch(ctx context.Context, template term.Term) (*Watch, error) {
	w := &Watch{}
	w.inbox.open()
	var err error
	if w.call, err = s.agent.startSend(ctx, s.address, term.New("watch", template, term.List{}), SendOption{watcher: w}, false); err != nil {
		return nil, err
	}
	if _, err := resultOf(s.agent.finish(ctx, w.call)); err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

func (w *Watch) take(item wire.Item) error {
	if item.Kind == wire.KindDetached {
		return wire.Handle(item, func(detached *wire.Detached) error {
			w.lose(&detached.Cause)
			return nil
		})
	}
	return wire.Handle(item, func(receipt *Receipt) error {
		if w.unread.Add(int64(len(receipt.Answer))) <= maxUnreadChanges {
			w.inbox.add(&receipt.Answer)
		} else {
			w.lose(ErrLimit.Withf("the watch fell %d MiB behind", maxUnreadChanges>>20))
		}
		return nil
	})
}

func (w *Watch) lose(cause error) { w.inbox.end(cause) }

// Next returns the next change. The watch ends if its agent leaves, its client
// falls silent, or 64 MiB of changes are left unread. It must be closed even then.
func (w *Watch) Next(ctx context.Context) (Change, error) {
	text, err := w.inbox.next(ctx)
	if err != nil {
		return Change{}, err
	}
	w.unread.Add(-int64(len(text)))
	parsed, err := term.ParseBuilt(text)
	if observed, ok := parsed.(*term.Compound); ok && len(observed.Args) == 2 {
		if change, ok := observed.Args[1].(*term.Compound); ok {
			entry, err := entryOf(change.Args[0])
			return Change{Kind: change.Name, Entry: entry}, err
		}
	}
	return Change{}, errors.Join(err, fmt.Errorf("the law rewrote the change as %.200s", text))
}

// Close ends the watch.
func (w *Watch) Close() {
	w.inbox.end(ErrClosed)
	ch := w.call.channel
	ch.mu.Lock()
	defer ch.mu.Unlock()
	delete(ch.subscribers, w.call.number)
	w.call.cancelLocked()
}
