package controller_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/comity/comity/internal/load"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/comitytest"
	"github.com/comity/comity/pkg/term"
)

// slowLaw spends thousands of steps on slowSend(N) and slowArrival(N).
const slowLaw = `sent(_, slowSend(_), _) :- spin(300), do(forward).
	sent(_, _, _) :- do(forward).
	arrived(_, slowArrival(_), _) :- spin(300), do(deliver).
	arrived(_, leave, _) :- do(quit).
	arrived(_, _, _) :- do(deliver).
	spin(0) :- !.
	spin(N) :- M is N - 1, spin(M).`

func (w *world) flood(from *client.Agent, to, name string, count int) (texts []string) {
	w.t.Helper()
	for i := range count {
		message := term.New(name, term.Int(i))
		_, err := from.SendAsync(w.ctx, to, message)
		w.must(err)
		texts = append(texts, message.String())
	}
	return texts
}

func TestASlowAgentHoldsUpNobodyOnItsLinks(t *testing.T) {
	for _, name := range []string{"slowSend", "slowArrival"} {
		t.Run(name, func(t *testing.T) {
			inEachLayout(t, func(w *world) {
				law := w.law(slowLaw)
				hog, sink, calm := w.Adopt(alice, law), w.Adopt(bob, law), w.Adopt("calm@local", law)
				w.Adopt("friend@hq", law)
				want := w.flood(hog, bob, name, 250)
				w.send(calm, "friend@hq", "hi", client.Delivered)
				if arrived := w.info(sink).Mail; arrived == len(want) {
					w.t.Error("the calm agent's message waited for all of the flood")
				}
				w.Restart(0)
				w.send(hog, bob, "last", client.Delivered)
				w.mail(sink, append(want, "last")...)
			})
		})
	}
}

func TestEveryBackloggedMessageGetsItsReceipt(t *testing.T) {
	inEachLayout(t, func(w *world) {
		law := w.law(slowLaw)
		a, b := w.Adopt(alice, law), w.Adopt(bob, law)
		w.send(a, bob, "slowSend(0)", client.Delivered)
		question, id := w.askBob(a, "question")
		w.send(b, alice, "answer", client.Delivered, client.WithReplyTo(id))
		w.must(w.reply(question, "answer").Ack())

		w.flood(a, bob, "slowArrival", 20)
		_, err := a.SendAsync(w.ctx, bob, term.Text("leave"))
		w.must(err)
		w.pipeline(a, bob, 20, numbered, client.Failed)
	})
}

func TestOneAgentsObligationsDoNotHoldUpAnothers(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	law := w.law(`sent(_, many, _) :- forall(between(1, 500, I), do(imposeObligation(slow(I), 1))).
		sent(_, one, _) :- do(imposeObligation(quick, 2)).
		obligationDue(slow(I)) :- spin(300), do(forward(Self, I, 'log@local')).
		obligationDue(quick) :- do(forward(Self, quick, 'log@local')).
		arrived(_, _, _) :- do(deliver).
		spin(0) :- !.
		spin(N) :- M is N - 1, spin(M).`)
	log := w.Adopt("log@local", law)
	w.send(w.Adopt(alice, law), bob, "many", client.Handled)
	w.send(w.Adopt(bob, law), bob, "one", client.Handled)
	w.Restart(time.Minute)
	w.Advance(0)

	messages, err := log.Fetch(w.ctx, 0, 0)
	w.must(err)
	next := 1
	for i, message := range messages {
		if message.Text == "quick" && i < 250 {
			continue
		}
		w.same("the next obligation", []string{message.Text}, []string{fmt.Sprint(next)})
		next++
	}
	if len(messages) != 501 {
		t.Errorf("%d came due", len(messages))
	}
}

func TestEveryWaiterSeesTheMail(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	a, waited := w.Adopt(alice, "open"), make(chan error)
	go func() {
		waited <- load.Each(w.ctx, 50, func(ctx context.Context, _ int) error {
			if messages, err := a.Fetch(ctx, 1, client.Forever); err != nil || len(messages) != 1 {
				return fmt.Errorf("got %d messages, %w", len(messages), err)
			}
			return nil
		})
	}()
	w.Restart(0)
	w.send(a, alice, "hi", client.Delivered)
	w.must(<-waited)
}

func TestOneTokenCannotUseUpEveryonesRoom(t *testing.T) {
	w := newWorld(t, comitytest.Options{MaxState: 400_000})
	agentOf := func(address string) *client.Agent {
		return w.adopt(w.Connect(w.Token(client.TokenSpec{Agent: address, Laws: []string{"open"}})), address)
	}
	greedy, other, large := agentOf(alice), agentOf(bob), word(45_000).String()
	w.send(greedy, alice, large, client.Delivered)
	w.send(greedy, alice, large, client.Delivered)
	w.Restart(0)
	w.refused(greedy, alice, large, "tokenQuota(bytes)")
	w.send(other, bob, large, client.Delivered)
	w.mail(greedy, large, large)
	w.send(greedy, alice, large, client.Delivered)
}

func TestABacklogStaysWithinTheQuota(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	spec := client.TokenSpec{Node: "local", Laws: []string{w.law("sent(_, _, _) :- repeat, fail.")}, Quota: client.Quota{Bytes: 100_000}}
	a := w.adopt(w.Connect(w.Token(spec)), alice)
	var pending [40]client.Pending
	for i := range pending {
		var err error
		pending[i], err = a.SendAsync(w.ctx, bob, word(16_000))
		w.must(err)
	}
	turnedAway := 0
	for _, p := range pending {
		if _, err := p.Receipt(w.ctx); err != nil {
			w.overLimit(err, "100000")
			turnedAway++
		}
	}
	if turnedAway == 0 {
		t.Error("640 KB waited in the backlog of a token with 100 KB")
	}
}

func TestMailCannotCrowdOutTheStateSpace(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	spec := client.TokenSpec{Node: "local", Laws: []string{"open"}, Quota: client.Quota{Bytes: 100_000}}
	a, b := w.adopt(w.Connect(w.Token(spec)), alice), w.Adopt(bob, "open")
	w.pipeline(b, alice, 12, func(int) term.Term { return word(10_000) }, client.Delivered)
	w.refused(b, alice, word(10_000).String(), "tokenQuota(bytes)")
	w.must(a.ChangeSpace(w.ctx, term.Map{{Key: "tries", Value: term.Int(1)}}, numbers(5000)))
}

func TestAFullQuotaIsNoWayOutOfTheDisconnectedRule(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	law := w.pingPong()
	a := w.adopt(w.Connect(w.Token(client.TokenSpec{Node: "local", Laws: []string{law}, Quota: client.Quota{Obligations: 1}})), alice)
	w.send(a, bob, "display(99999)", client.Handled)
	w.refused(a, bob, "display(99999)", "tokenQuota(obligations)")
	w.must(w.attach(a).Detach(w.ctx))
	w.Advance(10 * time.Minute)
	_, err := a.Info(w.ctx)
	w.fails(err, client.ErrUnknownAgent)
}

func TestAnAgentsObligationsAreLimited(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	a := w.Adopt(alice, w.law("sent(_, N, _) :- forall(between(1, N, _), do(imposeObligation(t, 1, day)))."))
	w.pipeline(a, bob, 200, func(int) term.Term { return term.Int(500) }, client.Handled)
	w.refused(a, bob, "1", "obligationLimit(terms(100000))")
}

func TestASpentTokenCannotReachTheNextAgentOfItsName(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	spec := client.TokenSpec{Agent: alice, Laws: []string{"open"}}
	old := w.Connect(w.Token(spec))
	w.adopt(old, alice)
	w.must(w.Operator.Agent(alice).Remove(w.ctx))
	w.send(w.adopt(w.Connect(w.Token(spec)), alice), alice, "secret", client.Delivered)
	w.Restart(0)
	_, err := old.Agent(alice).Fetch(w.ctx, 0, 0)
	w.fails(err, client.ErrForbidden)
	_, err = old.Agent(alice).Send(w.ctx, alice, term.Text("forged"))
	w.fails(err, client.ErrForbidden)
}

func TestARefusalStopsOnlyTheMessageItself(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	law := w.law(`sent(X, over, Y) :- do(refuse(no)), do(forward), do(forward(X, tried, Y)).
		sent(_, _, _) :- do(forward).
		arrived(_, spam, _) :- do(refuse(no)), do(deliver), do(deliver(blocked)).
		arrived(_, _, _) :- do(deliver).`)
	a, b := w.Adopt(alice, law), w.Adopt(bob, law)
	w.refused(a, bob, "over", "no")
	w.refused(a, bob, "spam", "no")
	w.mail(b, "tried", "blocked")
}
