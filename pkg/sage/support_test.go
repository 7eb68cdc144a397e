package sage_test

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/comitytest"
	"github.com/comity/comity/pkg/sage"
	"github.com/comity/comity/pkg/term"
)

// patience bounds a test that hangs, and is never a claim about speed.
const patience = 40 * time.Second

type (
	hook        = func(context.Context, *sage.Instance) error
	messageHook = func(context.Context, *sage.Instance, client.Message) error
)

// lab is a system with one node, "lab", and an agent outside it to send from.
type lab struct {
	*testing.T
	ctx       context.Context
	system    *comitytest.System
	registry  sage.Registry
	visitor   *client.Agent
	behaviors []sage.Behavior
	// events is what hooks have told the test, and discarded what the node gave up.
	events, discarded chan string
	stopNode          func()
}

func newLab(t *testing.T) *lab {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	s := comitytest.Start(t, comitytest.Options{})
	return &lab{
		T: t, ctx: ctx, system: s, registry: sage.Registry{Querier: s.Operator}, visitor: s.Adopt("visitor@outside", "open"),
		events: make(chan string, 4096), discarded: make(chan string, 4096),
	}
}

// define registers a behaviour whose instances share their hooks.
func (l *lab) define(name string, schedule sage.Schedule, hooks sage.Hooks) {
	l.behaviors = append(l.behaviors, sage.Behavior{Name: name, Schedule: schedule, New: func() sage.Hooks { return hooks }})
}

// start runs the node, and creates agents on it.
func (l *lab) start(agents ...string) {
	l.Helper()
	node := &sage.Node{Name: "lab", Log: slog.New(slog.DiscardHandler), Discarded: func(m client.Message, why error) {
		l.discarded <- m.Text + ": " + why.Error()
	}}
	l.check(node.Register(l.behaviors...))
	c := l.system.Connect(l.system.Token(client.TokenSpec{Node: "lab", Laws: []string{"open"}}))
	ctx, cancel := context.WithCancel(l.ctx)
	ended := make(chan error)
	go func() { ended <- node.Run(ctx, c) }()
	l.stopNode = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			l.Errorf("the node ended with %v", err)
		}
	})
	l.Cleanup(l.stopNode)
	l.await("the node", func() bool {
		status, _ := l.registry.NodeStatus(l.ctx, "lab")
		return status.Connected
	})
	for _, agent := range agents {
		l.check(l.registry.CreateAgent(l.ctx, "lab", agent))
	}
}

func (l *lab) check(err error) {
	l.Helper()
	if err != nil {
		l.Fatal(err)
	}
}

func (l *lab) mustFail(err error, phrase string) {
	l.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		l.Fatalf("got the error %v, want one with %q", err, phrase)
	}
}

func (l *lab) await(what string, condition func() bool) {
	l.Helper()
	for !condition() {
		select {
		case <-l.ctx.Done():
			l.Fatalf("gave up waiting for %s", what)
		case <-time.After(2 * time.Millisecond):
		}
	}
}

func (l *lab) tryAdd(agent, behavior, options string) error {
	return l.registry.AddBehavior(l.ctx, "lab", agent, behavior, term.MustParse(options).(term.Map))
}

func (l *lab) add(agent string, behaviors ...string) {
	l.Helper()
	for _, behavior := range behaviors {
		l.check(l.tryAdd(agent, behavior, "{}"))
	}
}

// send, awaitStatus and awaitMail are about the agent a.
func (l *lab) send(topic, message string) {
	l.Helper()
	receipt, err := l.visitor.Send(l.ctx, "a@lab", term.MustParse(message), client.WithTopic(topic))
	if err != nil || receipt.Status != client.Delivered {
		l.Fatalf("send %s: %+v, %v", message, receipt, err)
	}
}

func (l *lab) status(agent string) sage.AgentStatus {
	l.Helper()
	status, err := l.registry.Status(l.ctx, "lab", agent)
	l.check(err)
	return status
}

func (l *lab) awaitStatus(behavior string, want sage.Status) (got sage.BehaviorStatus) {
	l.Helper()
	l.await(behavior+" to be "+string(want), func() bool {
		got = l.status("a").Behaviors[behavior]
		return got.Status == want
	})
	return got
}

func (l *lab) awaitMail(want int) {
	l.Helper()
	l.await("the depth of the mailbox", func() bool { return l.status("a").Mail == want })
}

func (l *lab) next(from chan string) string {
	l.Helper()
	select {
	case event := <-from:
		return event
	case <-l.ctx.Done():
		l.Fatal("gave up waiting for an event")
		return ""
	}
}

// expect takes the next events, which must be these.
func (l *lab) expect(events ...string) {
	l.Helper()
	for _, want := range events {
		if got := l.next(l.events); got != want {
			l.Fatalf("got the event %q, want %q", got, want)
		}
	}
}

// expectNoMore stops the node, so that nothing else can be on its way.
func (l *lab) expectNoMore() {
	l.Helper()
	l.stopNode()
	if len(l.events) > 0 {
		l.Fatalf("got the event %q, want none", <-l.events)
	}
}

func (l *lab) tell(event string) hook {
	return func(context.Context, *sage.Instance) error {
		l.events <- event
		return nil
	}
}

func (l *lab) tellMessage(prefix string) messageHook {
	return func(_ context.Context, _ *sage.Instance, m client.Message) error {
		l.events <- prefix + m.Text
		return nil
	}
}

func on(topics ...string) sage.Schedule { return sage.Schedule{Topics: topics} }

func increment(self *sage.Instance, name string) (n int64, err error) {
	err = self.Space().Update(func(d *sage.Draft) error {
		n, _ = d.Int(name)
		n++
		d.Set(name, term.Int(n))
		return nil
	})
	return n, err
}
