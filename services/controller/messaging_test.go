package controller_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/comitytest"
	"github.com/comity/comity/pkg/term"
)

func TestPingPong(t *testing.T) {
	inEachLayout(t, func(w *world) {
		law := w.pingPong()
		a, b := w.Adopt(alice, law), w.Adopt(bob, law)
		ping := w.send(a, bob, "ping( Hello )", client.Delivered, client.WithTopic("game"))
		got := w.mail(b, "ping(Hello)")[0]
		if got.ID != ping.ID || got.From != alice || got.To != bob || got.Topic != "game" {
			w.t.Errorf("the ping %s arrived as %+v", ping.ID, got)
		}
		w.state(a, "pingTo('bob@hq')")
		w.state(b, "pingFrom('alice@local')")

		second := w.send(a, bob, "ping(again)", client.Handled)
		w.same("what alice was told", second.Told, []string{"messageIgnored"})
		w.send(b, alice, "pong(hi)", client.Delivered, client.WithReplyTo(ping.ID))
		if pong := w.mail(a, "messageIgnored", "pong(hi)")[1]; pong.ReplyTo != ping.ID {
			w.t.Errorf("the pong replies to %s", pong.ReplyTo)
		}

		lost := w.send(a, "bbo@hq", "ping(x)", client.Failed)
		w.same("the failure", []string{lost.Reason, lost.Nearest}, []string{"destinationInvalid", bob})
		w.state(a)
		w.state(b)
		w.mail(a, "exc(ping(x))")
	})
}

func TestReceiptsNameTheSideAndTheRule(t *testing.T) {
	inEachLayout(t, func(w *world) {
		law := w.law(`sent(_, mine, _) :- do(refuse(no)), do(add(tried)).
			sent(_, M, _) :- M \= unruled, do(forward).
			arrived(_, theirs, _) :- do(refuse(busy)).
			arrived(_, swallowed, _) :- do(add(seen)).
			arrived(_, broken, _) :- do(add(half)), throw(oops).
			arrived(X, edited, Y) :- do(deliver(X, redacted, Y)).
			exception(forward(_, M, _), Cause) :- do(deliver(bounced(M, Cause))).`)
		a, b := w.Adopt(alice, law), w.Adopt(bob, law)
		for _, c := range [][2]string{
			{"mine", "refused sender test.law:2 no"},
			{"unruled", "refused sender  noRule"},
			{"theirs", "refused receiver test.law:4 busy"},
			{"swallowed", "handled receiver test.law:5 "},
			{"broken", "refused receiver test.law:6 thrown(oops)"},
			{"other", "refused receiver  noRule"},
			{"edited", "delivered   "},
		} {
			r, err := a.Send(w.ctx, bob, term.Text(c[0]))
			w.must(err)
			w.same(c[0], []string{fmt.Sprint(r.Status, " ", r.Side, " ", r.Rule, " ", r.Reason)}, c[1:])
		}
		w.state(a, "tried")
		w.state(b, "seen")
		w.mail(a, "bounced(theirs,refused(busy))", "bounced(broken,refused(thrown(oops)))")
		w.mail(b, "redacted")

		w.Adopt("carol@hq", "open")
		w.same("the cause", []string{w.send(a, "carol@hq", "hi", client.Failed).Reason}, []string{"destinationLawMismatch"})
		w.same("the hint", []string{w.send(a, "carl@hq", "hi", client.Failed).Nearest}, []string{""})
		w.same("the hint", []string{w.send(a, "bob@local", "hi", client.Failed).Nearest}, []string{bob})
	})
}

func TestCallsPassThroughTheLaw(t *testing.T) {
	inEachLayout(t, func(w *world) {
		a := w.Adopt(alice, "open")
		b := w.Adopt(bob, w.law(`sent(_, later, _) :- do(forward(someone, getNodeNames, sage)).
			sent(_, _, sage) :- not(asked@CS), do(add(asked)), do(forward).
			arrived(sage, ok(_, Names), _) :- length(Names, N), do(deliver(nodes(N))).`))
		answer := func(from *client.Agent, query string) string {
			return w.send(from, client.Sage, query, client.Delivered).Answer
		}
		w.same("the answers", []string{answer(a, "getNodeNames"), answer(a, "getNodeName"), answer(b, "getNodeNames")},
			[]string{"ok(getNodeNames,[hq,local])", "error(getNodeName,unknownQuery(nearest(getNodeNames)))", "nodes(2)"})
		w.refused(b, client.Sage, "getNodeNames", "noRule")
		w.mail(a)
		w.mail(b)

		w.send(b, alice, "later", client.Handled)
		w.Advance(0)
		w.mail(b, "nodes(2)")
		w.must(b.Remove(w.ctx))
		w.same("the answer", []string{answer(a, "getNodeNames")}, []string{"ok(getNodeNames,[local])"})
	})
}

func TestAQuitIsVisibleOnceItsReceiptIsOut(t *testing.T) {
	inEachLayout(t, func(w *world) {
		law := w.law(`sent(_, leave, _) :- do(quit).
			sent(_, farewell, _) :- do(forward), do(quit).
			sent(_, _, _) :- do(forward).
			arrived(_, dismissed, _) :- do(quit).
			arrived(_, _, _) :- do(deliver).`)
		b := w.Adopt(bob, law)
		for _, quit := range []func(*client.Agent){
			func(a *client.Agent) { w.send(a, bob, "leave", client.Handled) },
			func(a *client.Agent) { w.send(a, bob, "farewell", client.Delivered) },
			func(*client.Agent) { w.send(b, alice, "dismissed", client.Handled) },
		} {
			a := w.Adopt(alice, law)
			quit(a)
			members, err := w.Operator.Agents(w.ctx)
			w.must(err)
			w.same("the agents", []string{fmt.Sprint(len(members), " ", members[0].Address)}, []string{"1 bob@hq"})
		}
	})
}

func TestAReusedNameInheritsNothing(t *testing.T) {
	inEachLayout(t, func(w *world) {
		old, b := w.Adopt(alice, "open"), w.Adopt(bob, "open")
		first := w.send(old, bob, "hi", client.Delivered, client.WithKey("k"))
		w.send(b, alice, "unread", client.Delivered)
		w.must(old.Remove(w.ctx))

		renewed := w.Adopt(alice, "open")
		w.mail(renewed)
		if again := w.send(renewed, bob, "hi", client.Delivered, client.WithKey("k")); again.ID == first.ID {
			w.t.Error("the new agent has the old one's key")
		}
		_, err := old.Send(w.ctx, bob, term.Text("ghost"))
		w.fails(err, client.ErrUnknownAgent)
		w.mail(b, "hi", "hi")
	})
}

func TestAKeyMakesARepeatTheSameMessage(t *testing.T) {
	inEachLayout(t, func(w *world) {
		a, b := w.Adopt(alice, "open"), w.Adopt(bob, "open")
		var repeats [20]client.Pending
		for i := range repeats {
			var err error
			repeats[i], err = a.SendAsync(w.ctx, bob, term.Text("pay"), client.WithKey("order-1"))
			w.must(err)
		}
		w.Restart(23 * time.Hour)
		first := w.send(a, bob, "pay", client.Delivered, client.WithKey("order-1"))
		for _, repeat := range repeats {
			receipt, err := repeat.Receipt(w.ctx)
			w.must(err)
			w.same("the id", []string{receipt.ID.String()}, []string{first.ID.String()})
		}
		_, err := a.Send(w.ctx, bob, term.Text("other"), client.WithKey("order-1"))
		w.fails(err, client.ErrExists)
		w.mail(b, "pay")

		w.Advance(24 * time.Hour)
		w.send(a, bob, "other", client.Delivered, client.WithKey("order-1"))
	})
}

// A ruling with many forwards is spread over several commits. Later messages must not overtake it.
func TestOrderHoldsWhenARulingForwardsMany(t *testing.T) {
	inEachLayout(t, func(w *world) {
		law := w.law(`sent(X, burst(From), Y) :- each(From, 0, X, Y).
			sent(_, _, _) :- do(forward).
			arrived(_, _, _) :- do(deliver).
			each(_, 900, _, _) :- !.
			each(From, I, X, Y) :- N is From + I, do(forward(X, N, Y)), J is I + 1, each(From, J, X, Y).`)
		a, b := w.Adopt(alice, law), w.Adopt(bob, law)
		w.pipeline(a, bob, 20, func(i int) term.Term {
			if start := i / 2 * 901; i%2 == 0 {
				return term.New("burst", term.Int(start))
			}
			return term.Int(i/2*901 + 900)
		}, client.Delivered)
		w.mail(b, numbers(9010)...)
	})
}

func TestLawsThatForwardForEverAreStopped(t *testing.T) {
	inEachLayout(t, func(w *world) {
		law := w.law(`sent(_, _, _) :- do(forward).
			arrived(X, echo, Y) :- do(forward(Y, echo, X)), do(forward(Y, echo, X)).
			arrived(_, _, _) :- do(deliver).
			exception(_, Cause) :- do(set(stopped(_), stopped(Cause))).`)
		a, b := w.Adopt(alice, law), w.Adopt(bob, law)
		w.send(a, bob, "echo", client.Handled)
		w.send(a, bob, "hello", client.Delivered)
		w.Advance(0)
		state := strings.Join(append(w.texts(a.State(w.ctx)), w.texts(b.State(w.ctx))...), " ")
		if !strings.Contains(state, "stopped(refused(chainLimit(steps(1000000))))") {
			w.t.Errorf("the states are %s", state)
		}
	})
}

func TestANewVersionKeepsStateAndObligations(t *testing.T) {
	inEachLayout(t, func(w *world) {
		const counting = "initialCS([n(0)]).\nsent(_, _, _) :- do(incr(n, %d)), do(imposeObligation(bell, 5)).\n" +
			"obligationDue(bell) :- do(deliver(%s))."
		a := w.Adopt(alice, w.law(fmt.Sprintf(counting, 1, "old")))
		w.send(a, bob, "x", client.Handled)
		w.law(fmt.Sprintf(counting, 10, "new") + strings.Repeat("\n% a law of many kilobytes", 5000))
		w.send(a, bob, "x", client.Handled)
		w.Restart(0)
		w.state(a, "n(11)")
		w.Advance(5 * time.Second)
		w.mail(a, "new", "new")
	})
}

func TestAFetchWaitsAcrossARestart(t *testing.T) {
	inEachLayout(t, func(w *world) {
		a, b := w.Adopt(alice, "open"), w.Adopt(bob, "open")
		none, err := b.Fetch(w.ctx, 0, 20*time.Millisecond)
		if err != nil || len(none) > 0 {
			w.t.Fatalf("an empty mailbox gave %v, %v", none, err)
		}
		var waiting sync.WaitGroup
		var got []client.Message
		waiting.Go(func() { got, err = b.Fetch(w.ctx, 0, client.Forever) })
		w.info(b)
		w.Restart(0)
		w.send(a, bob, "late", client.Delivered)
		waiting.Wait()
		if err != nil || len(got) != 1 || got[0].Text != "late" {
			w.t.Fatalf("the wait gave %v, %v", got, err)
		}
	})
}

func TestMailStaysUntilItIsAcknowledged(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	a, b := w.Adopt(alice, "open"), w.Adopt(bob, "open")
	w.pipeline(a, bob, 5, numbered, client.Delivered)
	messages, err := b.Fetch(w.ctx, 4, 0)
	w.must(err)
	w.must(messages[3].AckSync(w.ctx))
	w.must(b.Ack(w.ctx, messages[1].ID))
	w.fails(b.Ack(w.ctx, messages[1].ID), client.ErrNotFound)
	w.Restart(0)
	if again := w.mail(b, "0", "2", "4"); len(messages) != 4 || again[1].ID != messages[2].ID {
		t.Errorf("%d were fetched, and %s came again as %s", len(messages), messages[2].ID, again[1].ID)
	}
}
