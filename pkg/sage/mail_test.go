package sage_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/sage"
	"github.com/comity/comity/pkg/term"
)

func TestUnwantedMailWaitsAndThenMakesRoom(t *testing.T) {
	l := newLab(t)
	l.define("News", on("news"), sage.Hooks{Message: l.tellMessage("")})
	l.define("Late", on("late"), sage.Hooks{Message: l.tellMessage("late ")})
	l.start("a")
	const flood, held = 1500, 512 // more than the window
	for i := range flood {
		_, err := l.visitor.SendAsync(l.ctx, "a@lab", term.Int(i), client.WithTopic("late"))
		l.check(err)
	}
	l.send("news", "behind")
	l.awaitMail(flood + 1)
	l.add("a", "News")
	l.expect("behind")
	l.awaitMail(held)
	if got := len(l.discarded); got != flood-held {
		t.Fatalf("%d discards were made known, want %d", got, flood-held)
	}
	l.add("a", "Late")
	for i := flood - held; i < flood; i++ {
		l.expect(fmt.Sprint("late ", i))
	}
	l.awaitMail(0)
}

func TestBroadcastSkipsAgentsOnOtherTopics(t *testing.T) {
	l := newLab(t)
	l.define("News", on("news"), sage.Hooks{Message: l.tellMessage("")})
	l.define("Sport", on("sport"), sage.Hooks{Message: l.tellMessage("")})
	l.define("Deaf", sage.Schedule{Delay: patience}, sage.Hooks{Action: l.tell("act")})
	l.start("a", "b")
	l.add("a", "News")
	l.add("b", "Sport", "Deaf")
	tally, err := l.visitor.Broadcast(l.ctx, term.Text("extra"), client.WithTopic("news"))
	if err != nil || tally.Delivered != 1 {
		t.Fatalf("got %+v, %v", tally, err)
	}
	l.expect("extra")
}

func TestMessageStaysUntilEveryBehaviourHasHandledIt(t *testing.T) {
	l := newLab(t)
	resumed, began := false, make(chan string, 1)
	l.define("Quick", on(), sage.Hooks{Message: l.tellMessage("")})
	l.define("Slow", on("slow"), sage.Hooks{Message: func(ctx context.Context, _ *sage.Instance, m client.Message) error {
		began <- m.Text
		if resumed {
			return nil
		}
		<-ctx.Done()
		return ctx.Err()
	}})
	l.start("a")
	l.add("a", "Quick", "Slow")
	l.send("slow", "both")
	l.send("", "one")
	l.expect("both", "one")
	l.next(began)
	l.stopNode()
	l.awaitMail(1)
	resumed = true
	l.start()
	if got := l.next(began); got != "both" {
		t.Errorf("the resumed behaviour got %s", got)
	}
	l.awaitMail(0)
}

func TestErrorDiscardsOnlyThatMessage(t *testing.T) {
	l := newLab(t)
	l.define("Picky", on(), sage.Hooks{Message: func(ctx context.Context, self *sage.Instance, m client.Message) error {
		if m.Text == "bad" {
			return errors.New("not a number")
		}
		return l.tellMessage("")(ctx, self, m)
	}})
	l.start("a")
	l.add("a", "Picky")
	l.send("", "bad")
	l.send("", "1")
	l.expect("1")
	l.awaitMail(0)
	got := l.status("a").Behaviors["Picky"]
	if got.Status != sage.Running || !strings.HasSuffix(got.Error, "from visitor@outside: not a number") || !strings.HasPrefix(l.next(l.discarded), "bad: ") {
		t.Errorf("the behaviour shows %+v", got)
	}
}

func peerOf(self *sage.Instance) string {
	return map[string]string{"a@lab": "b@lab", "b@lab": "a@lab"}[self.Address()]
}

func TestAgentsThatSendWithoutPauseBothKeepReceiving(t *testing.T) {
	l := newLab(t)
	const enough = 3000 // several windows
	l.behaviors = append(l.behaviors, sage.Behavior{Name: "Flood", Schedule: sage.Schedule{Mode: sage.Continuous}, New: func() sage.Hooks {
		var sent, received term.Int
		return sage.Hooks{
			Action: func(ctx context.Context, self *sage.Instance) error {
				sent++
				_, err := self.Agent().SendAsync(ctx, peerOf(self), sent)
				return err
			},
			Message: func(_ context.Context, _ *sage.Instance, m client.Message) error {
				if received++; !term.Equal(m.Term, received) {
					l.events <- fmt.Sprint("message ", received, " is ", m.Text)
					return sage.ErrDone
				}
				if received == enough {
					l.events <- "enough"
				}
				return nil
			},
		}
	}})
	l.start("a", "b")
	l.add("a", "Flood")
	l.add("b", "Flood")
	l.expect("enough", "enough")
}

func TestAgentsCanAskEachOtherAtOnce(t *testing.T) {
	l := newLab(t)
	// Each question is answered only after asking back, down to zero.
	ask := func(ctx context.Context, self *sage.Instance, depth term.Int) (term.Term, error) {
		reply, err := self.Ask(ctx, peerOf(self), depth)
		return reply.Term, err
	}
	l.define("Ask", on(), sage.Hooks{
		Action: func(ctx context.Context, self *sage.Instance) error {
			answer, err := ask(ctx, self, 3)
			l.events <- fmt.Sprint(answer, err)
			return err
		},
		Message: func(ctx context.Context, self *sage.Instance, m client.Message) (err error) {
			var answer term.Term = term.Text("zero")
			if depth := m.Term.(term.Int); depth > 0 {
				if answer, err = ask(ctx, self, depth-1); err != nil {
					return err
				}
			}
			_, err = m.Reply(ctx, term.New("s", answer))
			return err
		},
	})
	l.start("a", "b")
	l.add("a", "Ask")
	l.add("b", "Ask")
	l.expect("s(s(s(s(zero)))) <nil>", "s(s(s(s(zero)))) <nil>")
}
