package kqml_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/comity/comity/pkg/kqml"
	"github.com/comity/comity/pkg/term"
)

// pupil trusts ann and tom, and lets their plans say but not erase.
func (w *world) pupil(config kqml.Config) *kqml.Agent {
	say := func(_ context.Context, _ *kqml.Intention, args []term.Term) error {
		w.notes <- fmt.Sprint("said ", args)
		return nil
	}
	config.Actions = map[string]kqml.Action{"say": {Run: say, Foreign: true}, "erase": {Run: say}}
	config.Trusts = func(sender string) bool { return sender == "ann@lab" || sender == "tom@lab" }
	return w.agent("bob", config)
}

func TestTaughtPlanRunsUntilItIsWithdrawn(t *testing.T) {
	w := newWorld(t)
	bob := w.pupil(kqml.Config{Beliefs: terms("[stock(tea, 4), open]")})
	ann, tom := w.agent("ann", kqml.Config{Beliefs: terms("[price(tea, 3, eur)]")}), w.seat("tom")
	w.send(ann.Seat(), "bob", `tellHow([
		plan(quote, goal(quote(Item), Who), [open], [
			test(stock(Item, N)), ask(Who, price(Item, P, _)), believe([scratch]), believe(quoted(Item)),
			forget([_]), send(Who, tell(offer(N, P))), achieve(boast(P))]),
		plan(boast, goal(boast(P)), [], [do(say(old))])])`,
		"tellHow(plan(boast, goal(boast(P)), [], [do(say(P))]))")
	w.send(tom, "bob", "untellHow(_)")
	w.send(ann.Seat(), "bob", "achieve(quote(tea))")
	w.noted("said [3]")
	w.believes(bob, "[stock(tea,4)[source(self)] open[source(self)] quoted(tea)[source('ann@lab')]]")
	w.believes(ann, "[price(tea,3,eur)[source(self)] offer(4,3)[source('bob@lab')]]")
	w.asks(ann.Seat(), "bob", "achieve(quote(gold))", "sorry(failed(_, _))")

	w.send(ann.Seat(), "bob", "untellHow(quote)")
	w.asks(ann.Seat(), "bob", "achieve(quote(tea))", "sorry(noPlan(_))")
	w.asks(ann.Seat(), "bob", "askHow(goal(_))", "tellHow([plan(boast, _, _, _)])")
	w.asks(tom, "bob", "askHow(goal(_))", "tellHow([])")
}

func TestUnsafePlansAreDeclined(t *testing.T) {
	w := newWorld(t)
	w.pupil(kqml.Config{})
	w.agent("wary", kqml.Config{})
	ann := w.seat("ann")
	w.asks(ann, "wary", "tellHow(plan(a, goal(g), [], []))", "sorry(untrusted(_))")
	w.asks(w.seat("eve"), "bob", "tellHow(plan(a, goal(g), [], []))", "sorry(untrusted(_))")
	for _, plan := range []string{
		"plan(a, goal(g), [], [do(erase)])", "plan(a, goal(g(A)), [], [do(A)])", "plan(a, goal(g(S)), [], [S])",
		"plan(a, goal(g), [], [shell(ls)])", "plan(a, goal(g), [], [send(x)])", "plan(a, goal(g), [], Steps)",
		"plan(L, goal(g), [], [])", "plan(a, T, [], [])", "plan(a, goal(g), C, [])", "'+!g <- .print(hi).'",
	} {
		w.asks(ann, "bob", "tellHow([plan(fine, goal(g), [], []), "+plan+"])", "sorry(badPlan(_))")
	}
	w.asks(ann, "bob", "achieve(g)", "sorry(noPlan(g))")
}

func TestForeignPlanHasOnlyItsAuthorsRights(t *testing.T) {
	w := newWorld(t)
	bob := w.pupil(kqml.Config{Beliefs: terms("[mine]"), Plans: []kqml.Plan{{Trigger: "goal(own)", Body: w.note("own")}}})
	ann, tom := w.seat("ann"), w.seat("tom")
	w.send(ann, "bob", `tellHow([
		plan(spy, added(B), [], [do(say(B))]),
		plan(pry, goal(pry), [secret(S)], [do(say(S))]),
		plan(usurp, goal(own), [], [do(say(usurped))]),
		plan(wipe, goal(wipe), [], [forget(_)]),
		plan(pose, goal(pose), [], [send('tom@lab', tell(lie))])])`)
	w.send(tom, "bob", "tell(secret(1))")
	w.asks(tom, "bob", "achieve(wipe)", "sorry(noPlan(wipe))")
	w.asks(ann, "bob", "achieve(pry)", "sorry(noPlan(pry))")
	w.asks(ann, "bob", "achieve(pose)", "sorry(failed(pose, forbidden(_)))")
	w.send(ann, "bob", "achieve([wipe, own])", "signal(hello)")
	w.noted("own own ann@lab", "said [hello]")
	w.quiet(bob)
	w.believes(bob, "[mine[source(self)] secret(1)[source('tom@lab')]]")
}

func TestForeignPlanCannotRunAway(t *testing.T) {
	w := newWorld(t)
	bob, ann := w.pupil(kqml.Config{Beliefs: terms("[n(0), n(1), n(2), n(3), n(4), n(5), n(6), n(7), n(8), n(9)]")}), w.seat("ann")
	w.send(ann, "bob", `tellHow([
		plan(deep, goal(deep), [], [achieve(deep)]),
		plan(wide, goal(wide([_|T])), [], [achieve(wide(T)), achieve(wide(T))]),
		plan(leaf, goal(wide([])), [], []),
		plan(grow, goal(grow(X)), [], [achieve(grow(f(X, X, X, X)))]),
		plan(search, goal(search), [n(_), n(_), n(_), n(_), n(_), n(_), n(_), n(_), n(_), n(_), n(_), n(_), never], []),
		plan(spin, added(spin), [], [forget(spin), believe(spin)])])`)
	w.asks(ann, "bob", "achieve(deep)", "sorry(failed(_, limit(subgoals)))")
	w.asks(ann, "bob", "achieve(wide([1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20]))", "sorry(failed(_, limit(steps)))")
	w.asks(ann, "bob", "achieve(grow(x))", "sorry(failed(_, badTerm(_)))")
	w.asks(ann, "bob", "achieve(search)", "sorry(noPlan(search))")
	w.send(ann, "bob", "tell(spin)")
	w.quiet(bob)
}

func TestAskHowGivesScriptsAndNeverGoPlans(t *testing.T) {
	w := newWorld(t)
	w.agent("ann", kqml.Config{
		Plans:   []kqml.Plan{{Trigger: "goal(greet(_))", Body: w.note("go")}},
		Actions: map[string]kqml.Action{"say": {}},
		Scripts: terms("[plan(hi, goal(greet(Who)), [], [do(say(hi, Who))]), plan(other, added(greet(_)), [], []), plan(more, goal(greet), [], [])]"),
	})
	bob := w.pupil(kqml.Config{})
	plans, err := bob.AskHow(w.ctx, "ann@lab", parse("goal(greet(_))"))
	w.check(err)
	w.equal(term.List(plans), "[plan(hi,goal(greet(Who)),[],[do(say(hi,Who))])]")
	if bob.Achieve(w.ctx, parse("greet(you)")) == nil || bob.Learn("eve@lab", plans) == nil {
		t.Fatal("a plan was learnt unasked, or from a stranger")
	}
	w.check(bob.Learn("ann@lab", plans))
	w.check(bob.Achieve(w.ctx, parse("greet(you)")))
	w.noted("said [hi you]")
}
