package kqml_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/comitytest"
	"github.com/comity/comity/pkg/kqml"
	"github.com/comity/comity/pkg/term"
)

// patience bounds a test that hangs, and is never a claim about speed.
const patience = 40 * time.Second

var parse = term.MustParse

type body = func(context.Context, *kqml.Intention) error

// world is a system whose agents are all under one law, on the node lab.
type world struct {
	*comitytest.System
	t   *testing.T
	ctx context.Context
	law string
	// notes holds what plans have noted, in order.
	notes chan string
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	w := &world{System: comitytest.Start(t, comitytest.Options{}), t: t, law: "open", notes: make(chan string, 1000)}
	var cancel context.CancelFunc
	w.ctx, cancel = context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) equal(got fmt.Stringer, want string) {
	w.t.Helper()
	if got == nil || got.String() != want {
		w.t.Fatalf("got %v, want %s", got, want)
	}
}

func (w *world) seat(name string) *client.Agent { return w.Adopt(name+"@lab", w.law) }

func (w *world) agent(name string, config kqml.Config) *kqml.Agent {
	return w.run(w.seat(name), config)
}

func (w *world) run(seat *client.Agent, config kqml.Config) *kqml.Agent {
	w.t.Helper()
	if config.Timeout == 0 {
		config.Timeout = patience
	}
	config.OnError = func(err error) { w.t.Logf("%s: %.300v", seat.Address(), err) }
	a, err := kqml.New(seat, config)
	w.check(err)
	attachment, err := seat.Attach(w.ctx)
	w.check(err)
	stopped := make(chan error)
	go func() { stopped <- a.Run(context.WithoutCancel(w.ctx), attachment) }()
	w.t.Cleanup(func() {
		a.Close()
		if err := <-stopped; !errors.Is(err, kqml.ErrClosed) {
			w.t.Errorf("Run returned %v", err)
		}
	})
	return a
}

func (w *world) send(from *client.Agent, to string, messages ...string) {
	w.t.Helper()
	for _, message := range messages {
		receipt, err := from.Send(w.ctx, to+"@lab", parse(message))
		if w.check(err); receipt.Status != client.Delivered {
			w.t.Fatalf("%s: %+v", message, receipt)
		}
	}
}

// asks checks the reply to a message, in which _ fits anything.
func (w *world) asks(from *client.Agent, to, message, want string) {
	w.t.Helper()
	reply, err := from.Ask(w.ctx, to+"@lab", parse(message))
	w.check(err)
	if pattern, _ := term.Pattern(parse(want)); !term.Match(pattern, reply.Term, nil) {
		w.t.Fatalf("%.200s: got %.200s, want %s", message, reply.Text, want)
	}
}

// awaitMail waits until so many messages are unacknowledged.
func (w *world) awaitMail(a *client.Agent, count int) {
	w.t.Helper()
	for {
		info, err := a.Info(w.ctx) // a round trip, which paces the loop
		if w.check(err); info.Mail == count {
			return
		}
	}
}

// believes checks all of an agent's beliefs, once it has dealt with its mail.
func (w *world) believes(a *kqml.Agent, want string) {
	w.t.Helper()
	w.awaitMail(a.Seat(), 0)
	if got := fmt.Sprint(a.Beliefs(parse("_"))); got != want {
		w.t.Fatalf("the beliefs are %s, want %s", got, want)
	}
}

// note returns a body that notes a label, the event and its source.
func (w *world) note(label string) body {
	return func(_ context.Context, i *kqml.Intention) error {
		w.notes <- fmt.Sprint(label, " ", i.Event, " ", i.Source)
		return nil
	}
}

// linger returns a body that runs until it is cancelled.
func (w *world) linger() body {
	return func(ctx context.Context, i *kqml.Intention) error {
		w.notes <- fmt.Sprint("started ", i.Event, " ", i.Source)
		<-ctx.Done()
		w.notes <- fmt.Sprint(i.Event, " ", i.Source, ": ", context.Cause(ctx))
		return nil
	}
}

// noted waits for the next notes, which may come in any order.
func (w *world) noted(want ...string) {
	w.t.Helper()
	missing := map[string]bool{}
	for _, note := range want {
		missing[note] = true
	}
	for range want {
		select {
		case note := <-w.notes:
			if !missing[note] {
				w.t.Fatalf("noted %q, want %q", note, want)
			}
			delete(missing, note)
		case <-w.ctx.Done():
			w.t.Fatalf("never noted %v", missing)
		}
	}
}

// quiet checks that an agent's mail led to no further note.
func (w *world) quiet(a *kqml.Agent) {
	w.t.Helper()
	if w.awaitMail(a.Seat(), 0); len(w.notes) > 0 {
		w.t.Fatalf("noted %q", <-w.notes)
	}
}

func terms(list string) []term.Term { return parse(list).(term.List) }
