package controller_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/comity/comity/laws"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/comitytest"
	"github.com/comity/comity/pkg/term"
)

// With four partitions the nodes local and hq are in different ones.
const (
	alice = "alice@local"
	bob   = "bob@hq"
)

// world is a system, with checks that end the test.
type world struct {
	*comitytest.System
	t   *testing.T
	ctx context.Context
}

func newWorld(t *testing.T, options comitytest.Options) *world {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	return &world{System: comitytest.Start(t, options), t: t, ctx: ctx}
}

// inEachLayout runs a test with one partition, and with four.
func inEachLayout(t *testing.T, test func(*world)) {
	t.Parallel()
	for _, partitions := range []int{1, 4} {
		t.Run(fmt.Sprint(partitions, " partitions"), func(t *testing.T) {
			test(newWorld(t, comitytest.Options{Partitions: partitions}))
		})
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) fails(err, want error) {
	w.t.Helper()
	if !errors.Is(err, want) {
		w.t.Fatalf("got the error %v, want %v", err, want)
	}
}

func (w *world) same(what string, got, want []string) {
	w.t.Helper()
	if !slices.Equal(got, want) {
		w.t.Fatalf("%s: got %.200q, want %.200q", what, got, want)
	}
}

// law puts a law with these clauses, the first of which is on line 2 of test.law.
func (w *world) law(clauses string) string {
	w.t.Helper()
	return w.PutLaw("test.law", "law(test).\n"+clauses)
}

func (w *world) pingPong() string {
	w.t.Helper()
	file, text, _ := laws.Stock("pingpong")
	if other := os.Getenv("COMITY_PINGPONG_LAW"); other != "" {
		var err error
		text, err = os.ReadFile(other)
		w.must(err)
	}
	return w.PutLaw(file, string(text))
}

func (w *world) send(from *client.Agent, to, text string, want client.Status, opts ...client.SendOption) client.Receipt {
	w.t.Helper()
	receipt, err := from.Send(w.ctx, to, term.MustParse(text), opts...)
	w.must(err)
	if receipt.Status != want {
		w.t.Fatalf("%.100s to %s: got %+v, want %s", text, to, receipt, want)
	}
	return receipt
}

func (w *world) refused(from *client.Agent, to, text, reason string) {
	w.t.Helper()
	receipt := w.send(from, to, text, client.Refused)
	w.same("the reason", []string{receipt.Reason}, []string{reason})
}

// mail checks that a mailbox holds just these, and empties it.
func (w *world) mail(a *client.Agent, want ...string) []client.Message {
	w.t.Helper()
	messages, err := a.Fetch(w.ctx, 0, 0)
	w.must(err)
	var got []string
	for _, message := range messages {
		got = append(got, message.Text)
		w.must(message.Ack())
	}
	w.same("the mail of "+a.Address(), got, want)
	w.info(a) // which waits for the acknowledgements
	return messages
}

func (w *world) texts(terms []term.Term, err error) (texts []string) {
	w.t.Helper()
	w.must(err)
	for _, t := range terms {
		texts = append(texts, t.String())
	}
	return texts
}

func (w *world) state(a *client.Agent, want ...string) {
	w.t.Helper()
	w.same("the state of "+a.Address(), w.texts(a.State(w.ctx)), want)
}

func (w *world) info(a *client.Agent) client.AgentInfo {
	w.t.Helper()
	info, err := a.Info(w.ctx)
	w.must(err)
	return info
}

func (w *world) attach(a *client.Agent, opts ...client.AttachOption) *client.Attachment {
	w.t.Helper()
	attachment, err := a.Attach(w.ctx, opts...)
	w.must(err)
	return attachment
}

func (w *world) receive(actor *client.Attachment, want string) client.Message {
	w.t.Helper()
	message, err := actor.Receive(w.ctx)
	w.must(err)
	w.same("the next message", []string{message.Text}, []string{want})
	return message
}

func (w *world) eventually(what string, holds func() bool) {
	w.t.Helper()
	for !holds() {
		select {
		case <-w.ctx.Done():
			w.t.Fatalf("gave up waiting until %s", what)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// pipeline sends many messages without waiting for each, and wants one status for all.
func (w *world) pipeline(from *client.Agent, to string, count int, message func(int) term.Term, want client.Status) {
	w.t.Helper()
	pending := make([]client.Pending, count)
	for i := range pending {
		var err error
		pending[i], err = from.SendAsync(w.ctx, to, message(i))
		w.must(err)
	}
	for i, p := range pending {
		receipt, err := p.Receipt(w.ctx)
		w.must(err)
		if receipt.Status != want {
			w.t.Fatalf("message %d: got %+v, want %s", i, receipt, want)
		}
	}
}

func numbered(i int) term.Term { return term.Int(i) }

func numbers(count int) []string {
	texts := make([]string, count)
	for i := range texts {
		texts[i] = fmt.Sprint(i)
	}
	return texts
}
