package endtoend

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// The flows pause, to leave the cores to the other tests. Between them they
// still keep a commit in flight most of the time.
const (
	pairPause   = 10 * time.Millisecond
	streamPause = 30 * time.Millisecond
)

var padding = term.Text(strings.Repeat("x", 512<<10))

// pair is two attached agents under the ping-pong law. A lost or doubled
// ruling at either end makes the law ignore their next message.
type pair struct {
	traffic        *traffic
	pinger, ponger *client.Attachment
	endsOnPing     bool
	pings, pongs   ledger
}

func (p *pair) play(ctx context.Context) error {
	for last := false; !last; time.Sleep(pairPause) {
		last = p.traffic.stopping.Load() && len(p.pongs.sends) > 0
		if err := p.hit(ctx, "ping", p.pinger, p.ponger, &p.pings); err != nil || last && p.endsOnPing {
			return err
		}
		if err := p.hit(ctx, "pong", p.ponger, p.pinger, &p.pongs); err != nil {
			return err
		}
	}
	return nil
}

func (p *pair) hit(ctx context.Context, stroke string, from, to *client.Attachment, l *ledger) error {
	number := len(l.sends)
	l.sends = append(l.sends, send{})
	receipt, err := from.Send(ctx, to.Address(), term.New(stroke, term.Int(number)))
	if err != nil {
		return err
	}
	if err := p.traffic.noteReceipt(&l.sends[number], receipt); err != nil {
		return err
	}
	m, err := to.Receive(ctx)
	if err != nil {
		return err
	}
	name, numbers := numbered(&m)
	if name != stroke || m.From != from.Address() {
		return fmt.Errorf("got %s from %s in place of %s %d", m.Text, m.From, stroke, number)
	}
	l.items = append(l.items, handover{number: numbers[0], id: m.ID})
	return m.AckSync(ctx)
}

// habit is how a stream's two ends behave.
type habit int

const (
	// steady ends keep one client, and leave all retries to it.
	steady habit = iota
	// restless ends keep closing their clients in mid-flow, and start new ones.
	restless
	// hoarding leaves all its mail unread until the end, so that it must come
	// through every recovery and snapshot.
	hoarding
	// bulky sends large items while the traffic is flooding.
	bulky
)

// stream is pipelined, numbered items from one agent to another, under the
// counting law.
type stream struct {
	traffic  *traffic
	habit    habit
	from, to *client.Agent
	random   *rand.Rand // the sender's
	ledger   ledger
	repeats  int
	// drain is closed once every item has its receipt.
	drain chan struct{}
}

// open returns the agent as its end of the stream reaches it, and how to let go.
func (st *stream) open(ctx context.Context, a *client.Agent) (_ *client.Agent, release func() error, _ error) {
	if st.habit != restless {
		return a, func() error { return nil }, nil
	}
	for {
		c, err := client.Connect(ctx, st.traffic.site.url(), st.traffic.tokens[wire.Node(a.Address())])
		if err == nil {
			return c.Agent(a.Address()), c.Close, nil
		}
		if !errors.Is(err, client.ErrUnreachable) {
			return nil, nil, err
		}
		time.Sleep(streamPause)
	}
}

func (st *stream) sendAll(ctx context.Context) error {
	for next, done := 0, false; !done; {
		from, release, err := st.open(ctx, st.from)
		if err != nil {
			return err
		}
		next, done, err = st.sendSome(ctx, from, next)
		// An unconfirmed close is one more way to leave sends in doubt.
		if _ = release(); err != nil {
			return err
		}
	}
	return nil
}

// sendSome sends bursts, from the item next on. A restless sender soon walks
// away from one, and returns where its successor is to start again.
func (st *stream) sendSome(ctx context.Context, from *client.Agent, next int) (_ int, done bool, _ error) {
	for ; ctx.Err() == nil; time.Sleep(streamPause) {
		done = st.traffic.stopping.Load()
		if st.habit == bulky && !st.mayFlood(ctx) {
			if done {
				return next, true, nil
			}
			continue
		}
		end := max(next, len(st.ledger.sends)) + 1 + st.random.IntN(st.longestBurst())
		var burst []client.Pending
		for number := next; number < end; number++ {
			pending, err := st.sendItem(ctx, from, number)
			if err != nil {
				return 0, false, err
			}
			burst = append(burst, pending)
		}
		if st.habit == restless && !done && st.random.IntN(6) == 0 {
			// Going one back repeats a send whose receipt is known.
			return max(next-1, 0), false, nil
		}
		for _, pending := range burst {
			receipt, err := pending.Receipt(ctx)
			if err == nil {
				err = st.traffic.noteReceipt(&st.ledger.sends[next], receipt)
			}
			if err != nil {
				return 0, false, fmt.Errorf("item %d: %w", next, err)
			}
			next++
		}
		if done {
			return next, true, nil
		}
	}
	return 0, false, ctx.Err()
}

// mayFlood holds large items back while their reader is behind, for a full
// mailbox would rightly turn them away.
func (st *stream) mayFlood(ctx context.Context) bool {
	if !st.traffic.flooding.Load() {
		return false
	}
	info, err := st.to.Info(ctx)
	return err == nil && info.Mail < 64
}

func (st *stream) longestBurst() int {
	switch st.habit {
	case hoarding:
		return 4 // it must not fill its mailbox
	case bulky:
		return 8
	default:
		return 32
	}
}

func (st *stream) sendItem(ctx context.Context, from *client.Agent, number int) (client.Pending, error) {
	if number < len(st.ledger.sends) {
		st.repeats++
	} else if st.ledger.sends = append(st.ledger.sends, send{began: time.Now()}); number%5 == 0 {
		st.ledger.sends[number].delay = time.Duration(1+st.random.IntN(1000)) * time.Millisecond
	}
	filler := term.Text("")
	if st.habit == bulky {
		filler = padding
	}
	var options []client.SendOption
	if st.habit == restless {
		options = append(options, client.WithKey(fmt.Sprint("item-", number)))
	}
	return from.SendAsync(ctx, st.to.Address(), item(number, st.ledger.sends[number].delay, filler), options...)
}

func item(number int, delay time.Duration, filler term.Text) term.Term {
	return term.New("item", term.Int(number), term.Int(delay.Milliseconds()), filler)
}

func (st *stream) readAll(ctx context.Context) error {
	if st.habit == hoarding {
		select {
		case <-st.drain:
		case <-ctx.Done():
		}
	}
	for done := false; !done; {
		to, release, err := st.open(ctx, st.to)
		if err != nil {
			return err
		}
		items, reminders := len(st.ledger.items), len(st.ledger.reminders)
		done, err = st.readSome(ctx, to)
		if release() != nil {
			unsettle(st.ledger.items[items:])
			unsettle(st.ledger.reminders[reminders:])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func unsettle(handovers []handover) {
	for i := range handovers {
		handovers[i].unsettled = true
	}
}

// readSome reads until the stream has drained. A restless reader stops sooner,
// with a message in hand that it has not acknowledged.
func (st *stream) readSome(ctx context.Context, to *client.Agent) (done bool, _ error) {
	attachment, err := to.Attach(ctx)
	if err != nil {
		return false, err
	}
	for count := 0; ; {
		brief, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		m, err := attachment.Receive(brief)
		cancel()
		if errors.Is(err, context.DeadlineExceeded) {
			if done, err = st.drained(ctx, to); done || err != nil {
				return done, err
			}
			continue
		}
		if err != nil {
			return false, err
		}
		count++
		leaving := st.habit == restless && count == 200
		if err := st.ledger.enter(&m, leaving); err != nil || leaving {
			return false, err
		}
		if err := m.Ack(); err != nil {
			return false, err
		}
	}
}

func (st *stream) drained(ctx context.Context, to *client.Agent) (bool, error) {
	select {
	case <-st.drain:
		info, err := to.Info(ctx)
		return info.Mail == 0 && info.Obligations == 0, err
	default:
		return false, nil
	}
}

// enter notes a message that the counting law delivered.
func (l *ledger) enter(m *client.Message, unsettled bool) error {
	name, numbers := numbered(m)
	h := handover{number: numbers[0], id: m.ID, at: time.Now(), unsettled: unsettled}
	switch name {
	case "item":
		l.items = append(l.items, h)
	case "reminder":
		h.waited = time.Duration(numbers[1]) * time.Millisecond
		l.reminders = append(l.reminders, h)
	default:
		return fmt.Errorf("got the stray message %.200s", m.Text)
	}
	return nil
}
