package sage_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/sage"
	"github.com/comity/comity/pkg/term"
)

func TestModes(t *testing.T) {
	l := newLab(t)
	l.behaviors = append(l.behaviors, sage.Behavior{Name: "Count", New: func() sage.Hooks {
		runs := 0
		return sage.Hooks{
			Action: func(context.Context, *sage.Instance) error {
				if runs++; runs == 3 {
					return sage.ErrDone
				}
				return nil
			},
			TearDown: func(_ context.Context, self *sage.Instance) error { return self.SetResult(fmt.Sprint("runs: ", runs)) },
		}
	}})
	l.start()
	for i, c := range []struct {
		options, want string
		waits         bool
	}{
		{options: `{}`, want: "runs: 1"},
		{options: `{mode: continuous}`, want: "runs: 3"},
		{options: `{mode: periodic, period: "1ms"}`, want: "runs: 3"},
		{options: `{mode: delayed, delay: "1ms"}`, want: "runs: 1"},
		{options: `{mode: onMessage}`, want: "runs: 0"},
		{options: `{mode: delayed, delay: "1h"}`, want: "runs: 0", waits: true},
		{options: `{mode: periodic, period: "1h", delay: "1h"}`, want: "runs: 0", waits: true},
	} {
		agent := fmt.Sprint("a", i)
		l.check(l.registry.CreateAgent(l.ctx, "lab", agent))
		l.check(l.tryAdd(agent, "Count", c.options))
		want := sage.BehaviorStatus{Status: sage.Finished, Result: c.want}
		if c.waits {
			l.check(l.registry.StopBehavior(l.ctx, "lab", agent, "Count"))
			want.Status = sage.Stopped
		}
		l.await(agent+"'s result", func() bool { return l.status(agent).Behaviors["Count"].Result != "" })
		if got := l.status(agent).Behaviors["Count"]; got != want {
			t.Errorf("%s: got %+v, want %+v", c.options, got, want)
		}
	}
}

func TestPeriodicActionWaitsForItsPeriod(t *testing.T) {
	l := newLab(t)
	l.define("Tick", sage.Schedule{Mode: sage.Periodic, Period: time.Hour}, sage.Hooks{Action: l.tell("tick"), Message: l.tellMessage("")})
	l.start("a")
	l.add("a", "Tick")
	l.expect("tick")
	l.send("", "between")
	l.expect("between")
	l.expectNoMore()
}

func TestOrdersOnOneBehaviour(t *testing.T) {
	l := newLab(t)
	l.define("B", on(), sage.Hooks{SetUp: l.tell("up"), Action: l.tell("act"), Message: l.tellMessage(""), TearDown: l.tell("down")})
	l.start("a")
	l.check(l.tryAdd("a", "B", "{start: false}"))
	l.awaitStatus("B", sage.Stopped)
	l.check(l.registry.StartBehavior(l.ctx, "lab", "a", "B"))
	l.expect("up", "act")
	l.awaitStatus("B", sage.Listening)
	l.check(l.registry.StartBehavior(l.ctx, "lab", "a", "B"))
	l.check(l.tryAdd("a", "B", "{start: false}"))
	l.send("", "unchanged")
	l.expect("unchanged")
	l.check(l.tryAdd("a", "B", "{mode: onMessage}"))
	l.expect("down", "up")
	l.check(l.registry.RemoveBehavior(l.ctx, "lab", "a", "B"))
	if got := l.status("a").Behaviors; len(got) != 0 || len(l.events) != 1 {
		t.Errorf("the removal left %v, and returned with %d events", got, len(l.events))
	}
	l.add("a", "B")
	l.expect("down", "up", "act")
	l.check(l.registry.RemoveAgent(l.ctx, "lab", "a"))
	l.expect("down")
	l.check(l.registry.CreateAgent(l.ctx, "lab", "a"))
	l.add("a", "B")
	l.expect("up", "act")
}

func TestOrdersThatFail(t *testing.T) {
	l := newLab(t)
	l.define("Broken", on(), sage.Hooks{
		SetUp: func(context.Context, *sage.Instance) error { return errors.New("no sensor") }, Action: l.tell("act"), TearDown: l.tell("down"),
	})
	idle := func() sage.Hooks { return sage.Hooks{} }
	l.behaviors = append(l.behaviors,
		sage.Behavior{Name: "Foreign", Target: "Amiga16", New: idle}, sage.Behavior{Name: "Native", Target: sage.Runtime(), New: idle})
	l.start("a")
	l.mustFail(l.tryAdd("a", "Broken", "{}"), "set-up: no sensor")
	l.mustFail(l.registry.StartBehavior(l.ctx, "lab", "a", "Broken"), "set-up: no sensor")
	l.mustFail(l.tryAdd("a", "Foreign", "{}"), "is for Amiga16")
	l.mustFail(l.tryAdd("a", "Nativ", "{}"), `did you mean "Native"`)
	l.mustFail(l.tryAdd("a", "Native", "{mode: periodc}"), `did you mean "periodic"`)
	l.mustFail(l.tryAdd("a", "Native", "{mode: periodic}"), "needs a period")
	l.mustFail(l.tryAdd("a", "Native", "{delay: 5}"), "with its unit")
	l.mustFail(l.registry.CreateAgent(l.ctx, "lab", "a"), "already")
	if got := l.status("a").Behaviors; len(got) != 1 || got["Broken"].Status != sage.Failed {
		t.Errorf("the agent has %+v", got)
	}
	l.add("a", "Native")
	l.expectNoMore()
}

func TestOnlyTheOperatorHandsOverAnAgent(t *testing.T) {
	l := newLab(t)
	l.start()
	l.system.Adopt("old@lab", "open")
	l.mustFail(sage.Registry{Querier: l.visitor}.CreateAgent(l.ctx, "lab", "old"), "already")
	l.check(l.registry.CreateAgentUnder(l.ctx, "lab", "old", "open"))
	l.check(l.registry.RemoveAgent(l.ctx, "lab", "old"))
}

func TestPanicStopsThatBehaviourAlone(t *testing.T) {
	l := newLab(t)
	boom := func(context.Context, *sage.Instance) error { panic("boom") }
	l.define("SetUp", on(), sage.Hooks{SetUp: boom})
	l.define("Action", on(), sage.Hooks{Action: boom, TearDown: l.tell("down")})
	l.define("TearDown", on(), sage.Hooks{TearDown: boom})
	l.define("Message", on(), sage.Hooks{Message: func(context.Context, *sage.Instance, client.Message) error { panic("boom") }})
	l.define("Bystander", on(), sage.Hooks{Message: l.tellMessage("")})
	l.behaviors = append(l.behaviors, sage.Behavior{Name: "New", New: func() sage.Hooks { panic("boom") }})
	l.start("a")
	l.mustFail(l.tryAdd("a", "SetUp", "{}"), "panic: boom")
	l.mustFail(l.tryAdd("a", "New", "{}"), "panic: boom")
	l.add("a", "Bystander", "Action", "TearDown", "Message")
	l.expect("down")
	l.send("", "poison")
	for _, name := range []string{"New", "SetUp", "Action", "TearDown", "Message"} {
		if got := l.awaitStatus(name, sage.Failed); !strings.Contains(got.Error, "panic: boom") {
			t.Errorf("%s shows %+v", name, got)
		}
	}
	if got := l.next(l.discarded); !strings.HasPrefix(got, "poison: Message: ") {
		t.Errorf("discarded %q", got)
	}
	l.send("", "after")
	l.expect("poison", "after")
	l.awaitMail(0)
}

func TestRestartResumesWhatWasActive(t *testing.T) {
	l := newLab(t)
	l.define("Once", on(), sage.Hooks{Action: func(_ context.Context, self *sage.Instance) error {
		l.events <- "once"
		return errors.Join(self.Space().Set("kept", term.Float(2)), self.SetResult("42"))
	}})
	l.define("Stopped", on("other"), sage.Hooks{SetUp: l.tell("stopped"), Message: l.tellMessage("stopped ")})
	l.define("Listens", on(), sage.Hooks{Action: l.tell("act"), Message: func(_ context.Context, self *sage.Instance, m client.Message) error {
		kept, _ := self.Space().Float("kept")
		l.events <- fmt.Sprint(m.Text, " ", kept)
		return nil
	}})
	l.start("a")
	l.add("a", "Once")
	l.awaitStatus("Once", sage.Finished)
	l.add("a", "Stopped")
	l.check(l.registry.StopBehavior(l.ctx, "lab", "a", "Stopped"))
	l.check(l.tryAdd("a", "Listens", "{topics: [mine]}"))
	l.awaitStatus("Listens", sage.Listening)
	l.expect("once", "stopped", "act")
	l.stopNode()

	l.send("other", "unwanted")
	l.send("mine", "waiting")
	l.start()
	l.expect("waiting 2")
	l.awaitMail(1)
	l.expectNoMore()
	if got := l.status("a").Behaviors; got["Once"] != (sage.BehaviorStatus{Status: sage.Finished, Result: "42"}) || got["Stopped"].Status != sage.Stopped {
		t.Errorf("after the restart: %+v", got)
	}
}

func TestOrdersFromHooksOnThemselves(t *testing.T) {
	l := newLab(t)
	told := func(err error) error {
		l.events <- fmt.Sprint(err)
		return err
	}
	l.define("Child", on(), sage.Hooks{SetUp: l.tell("child")})
	l.define("Parent", on(), sage.Hooks{
		SetUp: func(ctx context.Context, self *sage.Instance) error {
			return told(errors.Join(
				self.Registry().AddBehavior(ctx, self.Node(), "a", "Child", nil), self.Registry().StartBehavior(ctx, self.Node(), "a", self.Name())))
		},
		Message: func(ctx context.Context, self *sage.Instance, m client.Message) error {
			switch m.Text {
			case "stop":
				return told(self.Registry().StopBehavior(ctx, self.Node(), "a", self.Name()))
			case "replace":
				return told(self.Registry().AddBehavior(ctx, self.Node(), "a", self.Name(), term.Map{{Key: "again", Value: term.Bool(true)}}))
			}
			return told(self.Registry().RemoveAgent(ctx, self.Node(), "a"))
		},
		TearDown: l.tell("down"),
	})
	l.start("a")
	l.add("a", "Parent")
	l.expect("child", "<nil>")
	l.send("", "stop")
	l.expect("<nil>", "down")
	l.awaitMail(0)
	l.check(l.registry.StartBehavior(l.ctx, "lab", "a", "Parent"))
	l.expect("<nil>")
	l.send("", "replace")
	l.expect("<nil>", "down", "<nil>")
	l.send("", "leave")
	l.expect("<nil>", "down")
	_, err := l.registry.Status(l.ctx, "lab", "a")
	l.mustFail(err, "unknown agent")
}

func TestStateSpace(t *testing.T) {
	l := newLab(t)
	spaces := make(chan *sage.Space, 2)
	for _, name := range []string{"One", "Two"} {
		l.define(name, on(), sage.Hooks{Action: func(_ context.Context, self *sage.Instance) error {
			for range 25 {
				if _, err := increment(self, "count"); err != nil {
					return err
				}
			}
			spaces <- self.Space()
			return nil
		}})
	}
	l.start("a")
	l.add("a", "One", "Two")
	l.awaitStatus("One", sage.Finished)
	l.awaitStatus("Two", sage.Finished)
	space := <-spaces
	l.check(errors.Join(space.Set("word", term.Text("true")), space.Set("gone", term.Float(0.5)), space.Remove("gone")))
	l.mustFail(space.Set("node", term.Text("x")), "read-only")
	l.mustFail(space.Remove("agent"), "read-only")
	l.mustFail(space.Update(func(d *sage.Draft) error {
		d.Remove("count")
		d.Set("list", term.List{})
		return nil
	}), "must be")
	l.mustFail(space.Set("huge", term.Text(strings.Repeat("x", term.MaxSize))), "limit")
	if _, isFloat := space.Float("count"); isFloat || fmt.Sprint(space.Names()) != "[agent count node word]" {
		t.Errorf("the names are %v, and count is a float: %v", space.Names(), isFloat)
	}
	stored, err := l.system.Operator.Agent("a@lab").Space(l.ctx)
	if want := term.MustParse(`{node: lab, agent: a, count: 50, word: "true"}`); err != nil || !term.Equal(stored, want) {
		t.Errorf("stored %v, %v; want %v", stored, err, want)
	}
}
