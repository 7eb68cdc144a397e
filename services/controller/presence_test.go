package controller_test

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/comitytest"
	"github.com/comity/comity/pkg/wire"
)

const presenceLaw = `sent(_, _, _) :- do(forward).
	arrived(_, _, _) :- do(deliver).
	disconnected :- do(add(away)).
	reconnected :- do(add(back)).`

func TestAnActorHasTenMinutesToReturn(t *testing.T) {
	inEachLayout(t, func(w *world) {
		law := w.pingPong()
		a, b := w.Adopt(alice, law), w.Adopt(bob, law)
		w.must(w.attach(b).Detach(w.ctx))
		w.send(a, bob, "ping(meanwhile)", client.Delivered)
		w.Advance(10*time.Minute - time.Millisecond)

		actor := w.attach(b)
		w.must(w.receive(actor, "ping(meanwhile)").Ack())
		w.state(b, "pingFrom('alice@local')")
		w.Advance(time.Hour)
		w.send(b, alice, "pong(back)", client.Delivered)

		w.must(actor.Detach(w.ctx))
		w.Advance(10 * time.Minute)
		_, err := b.Attach(w.ctx)
		w.fails(err, client.ErrUnknownAgent)
		w.state(w.Adopt(bob, law))
	})
}

func TestDisplayComesEachSecond(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	a := w.Adopt(alice, w.pingPong())
	w.send(a, bob, "display(1)", client.Handled)
	w.Advance(3500 * time.Millisecond)
	w.send(a, bob, "stopDisplay", client.Handled)
	w.Advance(time.Minute)
	if info := w.info(a); info.Mail != 4 || info.Obligations != 0 || info.Terms != 0 {
		t.Errorf("after three seconds of display: %+v", info)
	}
}

func TestOnlyAttachmentIsPresence(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	a := w.Adopt(alice, w.law(presenceLaw))
	oneShot := w.Connect(w.OperatorToken())
	w.send(oneShot.Agent(alice), alice, "hi", client.Delivered)
	w.must(oneShot.Close())
	w.state(a)

	first, second := w.Connect(w.OperatorToken()), w.Connect(w.OperatorToken())
	older := w.attach(first.Agent(alice))
	unacknowledged := w.receive(older, "hi")
	newer := w.attach(second.Agent(alice))
	_, err := older.Receive(w.ctx)
	w.fails(err, client.ErrDisplaced)
	if again := w.receive(newer, "hi"); again.ID != unacknowledged.ID {
		t.Errorf("%s came again as %s", unacknowledged.ID, again.ID)
	}
	w.must(first.Close())
	w.state(a)

	w.must(second.Close())
	w.state(a, "away")
	w.attach(a)
	w.state(a, "away", "back")
}

func TestAnAttachedActorIsToldThatItsAgentLeft(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	actor := w.attach(w.Adopt(alice, w.law(`sent(_, _, _) :- do(deliver(bye)), do(quit).`)))
	w.send(actor.Agent, bob, "leave", client.Handled)
	w.must(w.receive(actor, "bye").Ack())
	w.receive(actor, "outOfCommunity")
	_, err := actor.Receive(w.ctx)
	w.fails(err, client.ErrGone)
}

func TestTheWindowBoundsUnacknowledgedMail(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	a := w.Adopt(alice, "open")
	actor := w.attach(a, client.WithWindow(2))
	w.pipeline(a, alice, 3, numbered, client.Delivered)
	w.receive(actor, "0")
	second := w.receive(actor, "1")
	w.Restart(0)
	w.info(a)

	ended, cancel := context.WithCancel(w.ctx)
	cancel()
	_, err := actor.Receive(ended)
	w.fails(err, context.Canceled)
	w.must(second.Ack())
	w.receive(actor, "2")
}

func TestOurOutageIsNotTheActorsFault(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	law := w.pingPong()
	returns, staysAway, present := w.Adopt(alice, law), w.Adopt(bob, law), w.Adopt("carol@hq", law)
	w.must(w.attach(returns).Detach(w.ctx))
	w.must(w.attach(staysAway).Detach(w.ctx))
	w.attach(present)
	w.send(present, bob, "display(3000)", client.Handled)

	w.Restart(time.Hour)
	w.Advance(14 * time.Second)
	if info := w.info(present); info.Presence != wire.Attached || info.Mail != 2 {
		t.Errorf("an attached agent's overdue obligation waited, or it was disconnected: %+v", info)
	}
	w.info(staysAway)
	w.attach(returns)
	w.Advance(time.Second)
	w.info(returns)
	_, err := staysAway.Info(w.ctx)
	w.fails(err, client.ErrUnknownAgent)
}

// cable is a dialer whose connections can be cut, and kept from coming back.
type cable struct {
	mu    sync.Mutex
	cut   bool
	conns []net.Conn
}

func (c *cable) Dial(network, address string) (net.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cut {
		return nil, net.ErrClosed
	}
	conn, err := net.Dial(network, address)
	if err == nil {
		c.conns = append(c.conns, conn)
	}
	return conn, err
}

func (c *cable) set(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = cut
	for _, conn := range c.conns {
		_ = conn.Close()
	}
}

func TestASilentActorIsDisconnectedAndComesBackByItself(t *testing.T) {
	w := newWorld(t, comitytest.Options{Silence: 3 * time.Second})
	law, line := w.law(presenceLaw), &cable{}
	a, b := w.Adopt(alice, law), w.Adopt(bob, law)
	remote := w.Connect(w.OperatorToken(), client.WithNATS(nats.SetCustomDialer(line)))
	resumes, displaced := w.attach(remote.Agent(alice)), w.attach(remote.Agent(bob))
	w.send(b, alice, "before", client.Delivered)
	w.receive(resumes, "before")

	line.set(true)
	w.eventually("alice is disconnected", func() bool { return w.info(a).Presence == wire.Disconnected })
	w.send(b, alice, "meanwhile", client.Delivered)
	w.attach(b)
	line.set(false)

	w.receive(resumes, "meanwhile")
	w.state(a, "away", "back")
	_, err := displaced.Receive(w.ctx)
	w.fails(err, client.ErrDisplaced)
	w.state(b, "away", "back")
}

func TestAVoidObligationIsParkedUntilItIsRetried(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	const adopted = "adopted(_) :- do(imposeObligation(bell, 1)).\n"
	a := w.Adopt(alice, w.law(adopted+"obligationDue(bell) :- throw(cracked)."))
	w.Advance(time.Hour)
	w.Restart(0)
	w.same("the parked obligations", w.texts(a.Parked(w.ctx)), []string{"parked(bell,thrown(cracked))"})

	w.law(adopted + "obligationDue(bell) :- do(deliver(rang)).")
	w.must(a.Retry(w.ctx))
	w.Advance(0)
	w.mail(a, "rang")
	w.same("the parked obligations", w.texts(a.Parked(w.ctx)), nil)
}
