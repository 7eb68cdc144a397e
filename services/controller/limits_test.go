package controller_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/comity/comity/internal/agent"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/comitytest"
	"github.com/comity/comity/pkg/law"
	"github.com/comity/comity/pkg/term"
)

func word(size int) term.Term { return term.Text(strings.Repeat("x", size)) }

func nested(depth int) term.Term {
	t := term.Term(term.Int(0))
	for range depth {
		t = term.New("f", t)
	}
	return t
}

func (w *world) overLimit(err error, names string) {
	w.t.Helper()
	if w.fails(err, client.ErrLimit); !strings.Contains(err.Error(), names) {
		w.t.Fatalf("%q does not name the limit %s", err, names)
	}
}

func TestMessageLimits(t *testing.T) {
	inEachLayout(t, func(w *world) {
		pingPong := w.pingPong()
		a, b := w.Adopt(alice, pingPong), w.Adopt(bob, pingPong)
		for _, largest := range []term.Term{word(term.MaxSize - len("ping()")), nested(term.MaxDepth - 1)} {
			ping := "ping(" + largest.String() + ")"
			w.send(a, bob, ping, client.Delivered)
			w.send(b, alice, "pong(ok)", client.Delivered)
			w.send(a, "nobody@hq", ping, client.Failed)
			w.mail(b, ping)
			w.mail(a, "pong(ok)", "exc("+ping+")")
		}
		for limit, message := range map[string]term.Term{
			"1 MiB": term.New("ping", word(term.MaxSize-len("ping()")+1)), "128": term.New("ping", nested(term.MaxDepth)),
		} {
			_, err := a.Send(w.ctx, bob, message)
			w.overLimit(err, limit)
		}
		// Each of these takes six bytes when it is written.
		_, err := a.Send(w.ctx, bob, term.Map{{Key: "k", Value: term.Text(strings.Repeat("\x01", term.MaxSize-10))}})
		w.overLimit(err, "1 MiB")
		_, err = a.Send(w.ctx, bob, term.Int(1), client.WithTopic(strings.Repeat("t", 257)))
		w.overLimit(err, "256")
		w.state(a)
	})
}

func TestLawSizeLimit(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	padded := func(size int) client.LawSource {
		return client.LawSource{File: "big.law", Text: []byte("law(big).\n%" + strings.Repeat("x", size-len("law(big).\n%")))}
	}
	_, err := w.Operator.PutLaw(w.ctx, padded(law.MaxLawSize))
	w.must(err)
	_, err = w.Operator.PutLaw(w.ctx, padded(law.MaxLawSize+1))
	if w.fails(err, client.ErrBadLaw); !strings.Contains(err.Error(), "256 KiB") {
		t.Errorf("%q does not name the limit", err)
	}
	_, err = w.Operator.PutLaw(w.ctx, padded(20<<20))
	w.fails(err, client.ErrLimit)
}

func TestTheDeepestTermsOfALawSurviveARestart(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	a := w.Adopt(alice, w.law(`sent(_, store(N), _) :- nest(N, T), do(add(T)), do(imposeObligation(T, 1)), do(show(possibleEvent(all), cs(all))).
		obligationDue(T) :- throw(T).
		nest(0, 0) :- !.
		nest(N, f(T)) :- M is N - 1, nest(M, T).`))
	w.send(a, bob, "store(257)", client.Refused)
	w.send(a, bob, "store(255)", client.Handled)
	w.Restart(0)
	w.Advance(time.Second)
	w.Restart(0)
	w.state(a, nested(255).String())
	if _, err := a.Fetch(w.ctx, 0, 0); err != nil || len(w.texts(a.Parked(w.ctx))) != 1 {
		t.Errorf("the mail gave %v, or the obligation is not parked", err)
	}
}

const bouncingLaw = `sent(_, note, _) :- do(add(noted)), do(deliver(note)).
	sent(_, _, _) :- do(forward).
	arrived(_, _, _) :- do(incr(arrivals, 1)), do(deliver).
	exception(forward(_, _, _), Cause) :- do(add(bounced(Cause))).
	exception(deliver(_, M, _), Cause) :- do(add(dropped(M, Cause))).`

func TestAFullMailboxLosesNothing(t *testing.T) {
	w := newWorld(t, comitytest.Options{Partitions: 4})
	name := w.law("initialCS([arrivals(0)]).\n" + bouncingLaw)
	a, b := w.Adopt(alice, name), w.Adopt(bob, name)
	w.pipeline(a, bob, agent.MaxMailboxCount, numbered, client.Delivered)
	w.same("the cause", []string{w.send(a, bob, "more", client.Failed).Reason}, []string{"mailboxFull"})
	w.send(b, bob, "note", client.Handled)
	w.Restart(0)
	w.state(a, "arrivals(0)", "bounced(mailboxFull)")
	w.state(b, "arrivals(100000)", "noted", "dropped(note,mailboxFull)")
	w.mail(b, numbers(agent.MaxMailboxCount)...)

	w.pipeline(a, bob, 63, func(int) term.Term { return word(term.MaxSize) }, client.Delivered)
	w.send(a, bob, word(term.MaxSize).String(), client.Failed)
	w.send(a, bob, "small", client.Delivered)
	if info := w.info(b); info.Mail != 64 {
		t.Errorf("the mailbox holds %d", info.Mail)
	}
}

func TestControlStateLimits(t *testing.T) {
	w := newWorld(t, comitytest.Options{})
	name := w.law(`sent(_, add(L), _) :- do(addCS(L)).
		sent(_, clear, _) :- do(replaceCS([])).
		sent(_, copies(M), _) :- do(add(M)), do(add(M)), do(add(M)), do(add(M)), do(add(M)).`)
	a := w.Adopt(alice, name)
	w.pipeline(a, bob, 200, func(i int) term.Term {
		terms := make(term.List, agent.MaxStateTerms/200)
		for j := range terms {
			terms[j] = term.Int(i*len(terms) + j)
		}
		return term.New("add", terms)
	}, client.Handled)
	w.refused(a, bob, "add([more])", "controlStateLimit(terms(100000))")
	w.Restart(0)
	w.state(a, numbers(agent.MaxStateTerms)...)
	w.send(a, bob, "clear", client.Handled)

	large := word(term.MaxSize - 16)
	w.refused(a, bob, fmt.Sprintf("copies(%s)", large), "effectsLimit(bytes(4194304))")
	w.pipeline(a, bob, 16, func(int) term.Term { return term.New("add", term.List{large}) }, client.Handled)
	w.refused(a, bob, fmt.Sprintf("add([%s])", large), "controlStateLimit(bytes(16777216))")
	if kept := len(w.texts(a.State(w.ctx))); kept != 16 {
		t.Errorf("the state has %d terms", kept)
	}
}

func TestAFullServiceStillFreesRoom(t *testing.T) {
	w := newWorld(t, comitytest.Options{MaxState: 100_000})
	name := w.law(`sent(_, keep(M), _) :- do(add(M)).
		sent(_, drop, _) :- do(replaceCS([])).
		sent(_, _, _) :- do(forward).
		arrived(_, _, _) :- do(deliver).`)
	a, b, large := w.Adopt(alice, name), w.Adopt(bob, name), word(45_000).String()
	w.send(a, bob, "keep("+large+")", client.Handled)
	w.send(a, bob, large, client.Delivered)
	w.refused(a, bob, large, "serviceStateFull")
	w.Restart(0)
	w.refused(a, bob, "keep("+large+")", "serviceStateFull")
	var err error
	for i := 0; err == nil; i++ {
		_, err = w.Operator.Adopt(w.ctx, fmt.Sprintf("filler%d@local", i), name)
	}
	w.overLimit(err, "100000")

	w.send(a, bob, "drop", client.Handled)
	w.mail(b, large)
	w.send(a, bob, large, client.Delivered)
}
