package controller_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/comity/comity/internal/load"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/comitytest"
	"github.com/comity/comity/pkg/term"
)

func (w *world) broadcast(from *client.Agent, text, want string, opts ...client.SendOption) client.Tally {
	w.t.Helper()
	tally, err := from.Broadcast(w.ctx, term.MustParse(text), opts...)
	w.must(err)
	w.same("delivered, refused, handled and failed", []string{fmt.Sprint(tally.Delivered, tally.Refused, tally.Handled, tally.Failed)}, []string{want})
	return tally
}

func TestEachRecipientOfABroadcastIsOneRuling(t *testing.T) {
	inEachLayout(t, func(w *world) {
		law := w.law(`initialCS([sends(0)]).
			sent(_, _, 'banned@hq') :- do(refuse(banned)).
			sent(_, _, _) :- do(incr(sends, 1)), do(forward).
			arrived(_, _, 'deaf@x') :- true.
			arrived(_, _, _) :- do(deliver).`)
		a, b, picky := w.Adopt(alice, law), w.Adopt(bob, law), w.Adopt("picky@local", law)
		w.Adopt("banned@hq", law)
		w.Adopt("deaf@x", law)
		stranger := w.Adopt("stranger@hq", "open")
		w.must(picky.Report(w.ctx, client.Report{FiltersTopics: true, Topics: []string{"news"}}))

		w.broadcast(a, "all", "2 1 1 0")
		tally := w.broadcast(a, "near", "1 1 0 0", client.OnNode("hq"))
		w.same("the example", []string{tally.Example.Reason}, []string{"banned"})
		w.broadcast(a, "sport", "1 1 1 0", client.WithTopic("sport"))
		w.broadcast(a, "news", "1 0 0 0", client.WithTopic("news"), client.OnNode("local"))
		w.broadcast(stranger, "alone", "0 0 0 0")
		_, err := a.Broadcast(w.ctx, term.Text("lost"), client.OnNode("locl"))
		w.fails(err, client.ErrNotFound)
		w.state(a, "sends(7)")
		w.same("the topic", []string{w.mail(b, "all", "near", "sport")[2].Topic}, []string{"sport"})
		w.mail(picky, "all", "news")
		w.mail(a)
		w.mail(stranger)
	})
}

func crowd(ctx context.Context, s *comitytest.System, count int) ([]*client.Agent, error) {
	agents := make([]*client.Agent, count)
	return agents, load.Each(ctx, count, func(ctx context.Context, i int) (err error) {
		agents[i], err = s.Operator.Adopt(ctx, fmt.Sprintf("a%d@node%d", i, i%16), "")
		return err
	})
}

func TestABroadcastReachesEachOnceAcrossRestarts(t *testing.T) {
	inEachLayout(t, func(w *world) {
		agents, err := crowd(w.ctx, w.System, 6000)
		w.must(err)
		a, tallies := w.Adopt(alice, "open"), make(chan string)
		go func() {
			tally, err := a.Broadcast(w.ctx, term.Text("hello"))
			tallies <- fmt.Sprint(tally, err)
		}()
		_, err = agents[0].Fetch(w.ctx, 1, client.Forever) // the first in order
		w.must(err)
		w.Restart(0)
		w.Restart(0)
		w.same("the tally", []string{<-tallies}, []string{"{6000 0 0 0 <nil>} <nil>"})
		w.must(load.Each(w.ctx, len(agents), func(ctx context.Context, i int) error {
			if info, err := agents[i].Info(ctx); err != nil || info.Mail != 1 {
				return fmt.Errorf("%+v, %w", info, err)
			}
			return nil
		}))
	})
}

func TestABroadcastEndsWithItsSender(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	law := w.law("sent(_, _, _) :- do(forward), do(quit).\narrived(_, _, _) :- do(deliver).")
	a, first, second := w.Adopt(alice, law), w.Adopt("b@hq", law), w.Adopt("c@hq", law)
	_, err := a.Broadcast(w.ctx, term.Text("bye"))
	w.fails(err, client.ErrGone)
	w.Restart(0)
	w.mail(first, "bye")
	w.mail(second)
}

func (w *world) askBob(from *client.Agent, text string) (client.Question, client.ID) {
	w.t.Helper()
	question, err := from.AskAsync(w.ctx, bob, term.MustParse(text))
	w.must(err)
	receipt, err := question.Receipt(w.ctx)
	w.must(err)
	return question, receipt.ID
}

func (w *world) reply(question client.Question, want string) client.Message {
	w.t.Helper()
	reply, err := question.Reply(w.ctx)
	w.must(err)
	w.same("the reply", []string{reply.Text}, []string{want})
	return reply
}

func TestAReplyGoesOnlyToItsAsker(t *testing.T) {
	inEachLayout(t, func(w *world) {
		a, b, eve := w.Adopt(alice, "open"), w.Adopt(bob, "open"), w.Adopt("eve@x", "open")
		actor := w.attach(a, client.WithWindow(1))
		question, id := w.askBob(a, "price")
		w.send(eve, alice, "forged", client.Delivered, client.WithReplyTo(id))
		w.receive(actor, "forged") // and the window is now full
		w.Restart(0)
		w.send(b, alice, "first", client.Delivered, client.WithReplyTo(id))
		w.send(b, alice, "second", client.Delivered, client.WithReplyTo(id))
		w.Restart(0)
		w.must(w.reply(question, "first").Ack())
		w.must(w.Operator.Close())
		w.mail(w.Connect(w.OperatorToken()).Agent(alice), "forged", "second")
	})
}

func TestAReplyThatIsNotTakenGoesToTheMailbox(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	a, b := w.Adopt(alice, "open"), w.Adopt(bob, "open")
	late, id := w.askBob(a, "1")
	late.Withdraw()
	w.send(b, alice, "late", client.Delivered, client.WithReplyTo(id))

	brief := w.Connect(w.OperatorToken())
	dropped, id := w.askBob(brief.Agent(alice), "2")
	w.send(b, alice, "dropped", client.Delivered, client.WithReplyTo(id))
	w.reply(dropped, "dropped")
	w.mail(a, "late")
	w.must(brief.Close())
	w.mail(a, "dropped")

	_, err := a.Ask(w.ctx, "bbo@hq", term.Int(3))
	if stopped, ok := errors.AsType[*client.StoppedError](err); !ok || stopped.Receipt.Nearest != bob {
		t.Errorf("asking nobody gave %v", err)
	}
	orphan, _ := w.askBob(a, "4")
	w.must(a.Remove(w.ctx))
	_, err = orphan.Reply(w.ctx)
	w.fails(err, client.ErrGone)
}

func TestALawCanAnswerAQuestionThatItHeld(t *testing.T) {
	inEachLayout(t, func(w *world) {
		law := w.law(`sent(X, M, _) :- messageId(I), do(forward(X, held(I, M), 'desk@x')).
			arrived(X, held(I, M), _) :- do(reply(I, denied(M), X)).
			arrived(_, _, _) :- do(deliver).`)
		w.Adopt("desk@x", law)
		question, _ := w.askBob(w.Adopt(alice, law), "refund")
		w.reply(question, "denied(refund)")
	})
}

func TestValuesTravelTyped(t *testing.T) {
	type order struct {
		Item  string
		Count int64
	}
	w := newWorld(t, comitytest.Options{})
	a, till := w.Adopt(alice, "open"), w.attach(w.Adopt(bob, "open"))
	go func() {
		if message, err := till.Receive(w.ctx); err == nil {
			asked, _ := client.Decode[order](message.Term)
			doubled, _ := client.Encode(order{asked.Item, 2 * asked.Count})
			_, _ = message.Reply(w.ctx, doubled)
		}
	}()
	got, err := client.AskValue[order](w.ctx, a, bob, order{"true", 1<<61 + 1})
	if err != nil || got != (order{"true", 1<<62 + 2}) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := client.Decode[order](term.MustParse("ping(1)")); err == nil {
		t.Error("a compound was decoded as a struct")
	}
}

func TestTheStateSpace(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	a := w.Adopt(alice, "open")
	change := func(a *client.Agent, set string, remove ...string) error {
		return a.ChangeSpace(w.ctx, term.MustParse(set).(term.Map), remove)
	}
	holds := func(want string) {
		t.Helper()
		space, err := w.Operator.Agent(alice).Space(w.ctx)
		w.must(err)
		w.same("the state space", []string{space.String()}, []string{`{"node":"local","agent":"alice"` + want + "}"})
	}
	w.must(change(a, `{"n":1,"f":2.0,"s":"","gone":0}`))
	w.must(change(a, `{"n":2}`, "gone", "never"))
	w.fails(change(a, `{"n":3,"node":"elsewhere"}`), client.ErrBadRequest)
	w.fails(change(a, `{"n":3}`, "agent"), client.ErrBadRequest)
	w.fails(change(a, `{"n":[3]}`), client.ErrBadRequest)
	w.must(change(a, `{"big":"`+strings.Repeat("x", 600_000)+`"}`))
	w.Restart(0)
	w.fails(change(a, `{"bigger":"`+strings.Repeat("x", 600_000)+`"}`), client.ErrLimit)
	w.must(change(a, `{}`, "big"))
	w.attach(a)
	w.fails(change(w.Connect(w.OperatorToken()).Agent(alice), `{"n":3}`), client.ErrDisplaced)
	holds(`,"f":2.0,"n":2,"s":""`)

	w.must(a.Remove(w.ctx))
	w.Adopt(alice, "open")
	w.Restart(0)
	holds("")
}

func TestANarrowedTokenIsForOneAgent(t *testing.T) {
	inEachLayout(t, func(w *world) {
		nodeToken := w.Token(client.TokenSpec{Node: "local", Laws: []string{"open"}})
		w.Adopt(bob, "open")
		w.Adopt("neighbour@local", "open")
		for _, parent := range []*client.Client{w.Operator, w.Connect(nodeToken)} {
			token, err := w.adopt(parent, alice).Token(w.ctx)
			w.must(err)
			narrow := w.Connect(token)
			w.send(narrow.Agent(alice), bob, "hi", client.Delivered)
			for _, other := range []string{bob, "neighbour@local"} {
				_, err = narrow.Agent(other).Fetch(w.ctx, 0, 0)
				w.fails(err, client.ErrForbidden)
			}
			_, err = narrow.Adopt(w.ctx, "new@local", "open")
			w.fails(err, client.ErrForbidden)
			_, err = narrow.CreateToken(w.ctx, client.TokenSpec{Node: "local", Laws: []string{"open"}})
			w.fails(err, client.ErrForbidden)
			w.fails(narrow.Agent(alice).Remove(w.ctx), client.ErrForbidden)
			_, err = client.Connect(w.ctx, w.URL(), strings.Replace(token, "X", "X0", 1))
			w.fails(err, client.ErrUnauthorized)

			w.must(w.Operator.Agent(alice).Remove(w.ctx))
			later := w.Adopt(alice, "open")
			_, err = narrow.Agent(alice).Fetch(w.ctx, 0, 0)
			w.fails(err, client.ErrForbidden)
			w.must(later.Remove(w.ctx))
		}

		token, err := w.adopt(w.Connect(nodeToken), alice).Token(w.ctx)
		w.must(err)
		actor := w.attach(w.Connect(token).Agent(alice))
		w.must(w.Operator.RevokeToken(w.ctx, nodeToken))
		_, err = actor.Receive(w.ctx)
		w.fails(err, client.ErrUnauthorized)
		_, err = client.Connect(w.ctx, w.URL(), token)
		w.fails(err, client.ErrUnauthorized)
	})
}

// BenchmarkBroadcast reaches 10,000 agents by one broadcast, and by pipelined sends.
func BenchmarkBroadcast(b *testing.B) {
	const count = 10_000
	for _, way := range []string{"sends", "broadcast"} {
		b.Run(way, func(b *testing.B) {
			s, ctx := comitytest.Start(b, comitytest.Options{}), b.Context()
			agents, err := crowd(ctx, s, count)
			from, last := s.Adopt(alice, "open"), client.Pending{}
			for b.Loop() && err == nil {
				if way == "broadcast" {
					_, err = from.Broadcast(ctx, term.Text("hello"))
					continue
				}
				for i := 0; i < count && err == nil; i++ {
					last, err = from.SendAsync(ctx, agents[i].Address(), term.Text("hello"))
				}
				if err == nil {
					_, err = last.Receipt(ctx)
				}
			}
			if info, failure := agents[count-1].Info(ctx); errors.Join(err, failure) != nil || info.Mail != b.N {
				b.Fatal(info, err, failure)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/recipient")
		})
	}
}
