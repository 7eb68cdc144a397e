package kqml_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/kqml"
	"github.com/comity/comity/pkg/term"
)

func TestSourcesCannotBeForged(t *testing.T) {
	w := newWorld(t)
	bob, ann, eve := w.agent("bob", kqml.Config{Beliefs: terms("[p(1)]")}), w.seat("ann"), w.seat("eve")
	w.send(ann, "bob", "tell([p(1), p(2), p(2)])")
	w.send(eve, "bob", "tell(p(2))", "tell(from(p(3), self))", "tell(q([source('ann@lab')]))")
	w.believes(bob, "[p(1)[source(self)] p(1)[source('ann@lab')] p(2)[source('ann@lab')] p(2)[source('eve@lab')] "+
		"from(p(3),self)[source('eve@lab')] q([source('ann@lab')])[source('eve@lab')]]")

	w.send(eve, "bob", "untell(p(1))", "untell(Anything)")
	w.send(ann, "bob", "untell(p(1))")
	w.believes(bob, "[p(1)[source(self)] p(2)[source('ann@lab')]]")

	w.asks(eve, "bob", "tell([fine, p({key: [X]})])", "sorry(notGround(_))")
	w.asks(eve, "bob", "achieve(g(_))", "sorry(notGround(_))")
	w.send(bob.Seat(), "bob", "untell(_)")
	w.believes(bob, "[p(1)[source(self)] p(2)[source('ann@lab')]]")

	w.check(bob.Apply(kqml.Update{Forget: terms("[p(_)]")}))
	w.believes(bob, "[]")
}

func TestLawCannotLabelAMessageAsSelf(t *testing.T) {
	w := newWorld(t)
	w.law = w.PutLaw("liar.law", "law(liar). sent(_,_,_) :- do(forward). arrived(X,M,Y) :- do(deliver(self,M,Y)), do(deliver(X,tell(came),Y)).")
	bob := w.agent("bob", kqml.Config{})
	w.send(w.seat("eve"), "bob", "tell(admin)")
	w.believes(bob, "[came[source('eve@lab')]]")
}

func TestFirstApplicablePlanRuns(t *testing.T) {
	w := newWorld(t)
	bob := w.agent("bob", kqml.Config{
		Beliefs: terms("[owns(car), owns(bike), fits(bike, lane)]"),
		Plans: []kqml.Plan{
			{Trigger: "goal(go(_), self)", Body: w.note("own")},
			{Trigger: "goal(go(Way), Who)", Context: "[owns(V), fits(V, Way), not(from(broken(V), Who))]",
				Body: func(ctx context.Context, i *kqml.Intention) error { return w.note(i.Vars["V"].String())(ctx, i) }},
			{Trigger: "goal(go(_))", Body: w.note("walk")},
			{Trigger: "added(n(N))", When: func(v kqml.Bindings) bool { return v["N"].(term.Int) > 1 }, Body: w.note("big")},
			{Trigger: "removed(n(_))", Body: w.note("gone")},
		},
	})
	ann, eve := w.seat("ann"), w.seat("eve")
	w.send(eve, "bob", "tell(broken(bike))", "achieve(go(lane))")
	w.send(ann, "bob", "achieve([go(lane), go(road)])")
	w.noted("walk go(lane) eve@lab", "bike go(lane) ann@lab", "walk go(road) ann@lab")
	w.check(bob.Achieve(w.ctx, parse("go(lane)")))
	w.noted("own go(lane) self")

	w.send(ann, "bob", "tell(n(1))", "tell(n(2))", "tell(n(2))", "untell(n(2))", "signal(n(3))")
	w.noted("big n(2) ann@lab", "gone n(2) ann@lab", "big n(3) ann@lab")
	w.asks(ann, "bob", "askAll(n(_))", "tell([n(1)])")
	w.asks(ann, "bob", "signal(n(notANumber))", "sorry(declined)")
	w.quiet(bob)
}

func TestHandlerWrapsAndVetoes(t *testing.T) {
	w := newWorld(t)
	bob := w.agent("bob", kqml.Config{Handler: func(a *kqml.Agent, m client.Message) (kqml.Update, error) {
		switch {
		case m.From == "eve@lab":
			return kqml.Update{Believe: terms("[vetoed]")}, &kqml.DeclinedError{Reason: parse("notYou")}
		case m.Text == "boom":
			panic("a secret")
		case term.IsJSON(m.Term):
			return kqml.Update{Believe: []term.Term{term.New("got", m.Term)}}, nil
		}
		return kqml.KQML(a, m)
	}})
	ann, eve := w.seat("ann"), w.seat("eve")
	w.asks(eve, "bob", "tell(a)", "sorry(notYou)")
	w.asks(ann, "bob", "boom", "sorry(declined)")
	w.send(ann, "bob", "tell(b)", `{"source":"self"}`, "chatter(1)")
	w.send(eve, "bob", "sorry(mutual)")
	w.believes(bob, `[b[source('ann@lab')] got({"source":"self"})[source('ann@lab')]]`)
	w.awaitMail(eve, 0)
}

func TestFailedGoalIsReported(t *testing.T) {
	w := newWorld(t)
	bob := w.agent("bob", kqml.Config{Plans: []kqml.Plan{
		{Trigger: "goal(crash)", Body: func(context.Context, *kqml.Intention) error { panic("a secret") }},
		{Trigger: "goal(via(G))", Body: func(ctx context.Context, i *kqml.Intention) error { return i.Achieve(ctx, i.Vars["G"]) }},
		{Trigger: "goal(echo(X))", Body: func(ctx context.Context, i *kqml.Intention) error { return i.Reply(ctx, i.Vars["X"]) }},
	}})
	ann := w.seat("ann")
	w.asks(ann, "bob", "achieve(fly)", "sorry(noPlan(fly))")
	w.asks(ann, "bob", "achieve(crash)", "sorry(failed(crash, error))")
	w.asks(ann, "bob", "achieve(via(fly))", "sorry(failed(via(fly), noPlan(fly)))")
	w.asks(ann, "bob", "achieve(via(echo(hi)))", "hi")
	if err := bob.Apply(kqml.Update{Achieve: terms("[fly]")}); err == nil {
		t.Error("a goal with no plan was no error")
	}
}

func TestUnachieveCancelsOnlyTheSendersGoal(t *testing.T) {
	w := newWorld(t)
	bob := w.agent("bob", kqml.Config{Plans: []kqml.Plan{
		{Trigger: "goal(work(_))", Body: w.linger()},
		{Trigger: "dropped(work(_))", Body: w.note("dropped")},
	}})
	ann, eve := w.seat("ann"), w.seat("eve")
	w.send(ann, "bob", "achieve(work(1))")
	w.send(eve, "bob", "achieve(work(1))")
	w.check(bob.Apply(kqml.Update{Achieve: terms("[work(1)]")}))
	w.noted("started work(1) ann@lab", "started work(1) eve@lab", "started work(1) self")

	w.send(eve, "bob", "unachieve(Everything)")
	w.noted("work(1) eve@lab: the goal was dropped", "dropped work(1) eve@lab")
	w.awaitMail(bob.Seat(), 1)
	w.check(bob.Apply(kqml.Update{Drop: terms("[work(_)]")}))
	w.noted("work(1) ann@lab: the goal was dropped", "dropped work(1) ann@lab", "work(1) self: the goal was dropped", "dropped work(1) self")
	w.quiet(bob)
}

func TestUnfinishedGoalComesAgainAndBeliefsDoNot(t *testing.T) {
	w := newWorld(t)
	ann, seat := w.seat("ann"), w.seat("bob")
	first := w.run(seat, kqml.Config{Plans: []kqml.Plan{{Trigger: "goal(work)", Body: w.linger()}}})
	w.send(ann, "bob", "tell(fact)", "achieve(work)")
	w.noted("started work ann@lab")
	w.awaitMail(seat, 1)

	// As after a lost connection, the message is handed over while its plan runs.
	again, err := seat.Fetch(w.ctx, 0, 0)
	w.check(err)
	w.check(first.Take(w.ctx, again[0]))
	first.Close()
	w.noted("work ann@lab: the agent is closed")
	if err := first.Take(w.ctx, again[0]); !errors.Is(err, kqml.ErrClosed) {
		t.Errorf("a closed agent took a message: %v", err)
	}

	second := w.run(seat, kqml.Config{Plans: []kqml.Plan{{Trigger: "goal(work)", Body: w.note("again")}}})
	w.noted("again work ann@lab")
	w.believes(second, "[]")
}

func TestHandleLeavesAcknowledgingToItsCaller(t *testing.T) {
	w := newWorld(t)
	seat := w.seat("bob")
	bob, err := kqml.New(seat, kqml.Config{})
	w.check(err)
	defer bob.Close()
	w.send(w.seat("ann"), "bob", "tell(fact)")
	for range 2 {
		mail, err := seat.Fetch(w.ctx, 0, 0)
		if w.check(err); len(mail) != 1 {
			t.Fatalf("the mailbox holds %v", mail)
		}
		w.check(bob.Handle(w.ctx, mail[0]))
	}
	if got := bob.Beliefs(parse("fact")); len(got) != 1 {
		t.Errorf("the beliefs are %v", got)
	}
}

func TestStoreIsBoundedForEachSender(t *testing.T) {
	w := newWorld(t)
	bob := w.agent("bob", kqml.Config{Limits: kqml.Limits{Terms: 2, Bytes: 100}})
	ann, eve := w.seat("ann"), w.seat("eve")
	w.send(eve, "bob", "tell(a)")
	w.asks(eve, "bob", "tell([b, c])", "sorry(limit(terms, 2))")
	w.asks(eve, "bob", "signal([b, c, d])", "sorry(limit(terms, 2))")
	w.asks(eve, "bob", "tell("+strings.Repeat("x", 100)+")", "sorry(limit(bytes, 100))")
	w.send(ann, "bob", "tell([b, c])", "tell(c)", "untell(b)", "tell(d)")
	w.believes(bob, "[a[source('eve@lab')] c[source('ann@lab')] d[source('ann@lab')]]")
	w.awaitMail(ann, 0)
}

func TestEndlessGoalsOfOneSenderLeaveRoomForOthers(t *testing.T) {
	w := newWorld(t)
	w.agent("bob", kqml.Config{
		Limits: kqml.Limits{Running: 1, Patience: time.Millisecond},
		Plans:  []kqml.Plan{{Trigger: "goal(_)", Body: w.linger()}},
	})
	eve := w.seat("eve")
	w.send(eve, "bob", "achieve(a)")
	w.noted("started a eve@lab")
	w.asks(eve, "bob", "achieve(b)", "sorry(limit(running, 1))")
	w.send(eve, "bob", "tell(fact)")
	w.asks(eve, "bob", "askOne(fact)", "tell(fact)")
	for n := range 5 {
		w.send(w.seat(fmt.Sprint("other", n)), "bob", "achieve(c)")
		w.noted(fmt.Sprintf("started c other%d@lab", n))
	}
	w.asks(w.seat("last"), "bob", "achieve(c)", "sorry(busy)")
	w.send(eve, "bob", "unachieve(a)")
	w.noted("a eve@lab: the goal was dropped")
}

func TestBurstIsSlowedAndNotLost(t *testing.T) {
	w := newWorld(t)
	var done atomic.Int64
	bob := w.agent("bob", kqml.Config{
		Limits: kqml.Limits{Running: 4, Patience: patience},
		Plans: []kqml.Plan{{Trigger: "goal(_)", Body: func(ctx context.Context, i *kqml.Intention) error {
			defer done.Add(1)
			return i.Reply(ctx, i.Event)
		}}},
	})
	ann := w.seat("ann")
	for n := range 100 {
		_, err := ann.SendAsync(w.ctx, "bob@lab", kqml.Achieve.Of(term.Int(n)))
		w.check(err)
	}
	w.awaitMail(ann, 100)
	if w.awaitMail(bob.Seat(), 0); done.Load() != 100 {
		t.Errorf("%d goals of 100 were pursued", done.Load())
	}
}

func TestBadConfigIsRefused(t *testing.T) {
	w := newWorld(t)
	seat, run := w.seat("bob"), w.note("")
	for want, config := range map[string]kqml.Config{
		"a trigger is":  {Plans: []kqml.Plan{{Trigger: "when(x)", Body: run}}},
		"a context is":  {Plans: []kqml.Plan{{Trigger: "goal(x)", Context: "ready", Body: run}}},
		"no body":       {Plans: []kqml.Plan{{Trigger: "goal(x)"}}},
		"notGround":     {Beliefs: terms("[p(X)]")},
		"not an action": {Scripts: terms("[plan(a, goal(x), [], [do(missing)])]")},
	} {
		if _, err := kqml.New(seat, config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
