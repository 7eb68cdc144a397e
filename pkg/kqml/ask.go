package kqml

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
)

// Send sends any message. A plan usually cannot go on without the delivery, so
// any other receipt is a [*client.StoppedError].
func (a *Agent) Send(ctx context.Context, to string, message term.Term, opts ...client.SendOption) error {
	return delivered(a.seat.Send(ctx, to, message, opts...))
}

func delivered(receipt client.Receipt, err error) error {
	if err == nil && receipt.Status != client.Delivered {
		return &client.StoppedError{Receipt: receipt}
	}
	return err
}

// AskOne returns the first of another agent's beliefs that matches a pattern.
// The answer does not become a belief.
//
// Like the other asks it returns [context.DeadlineExceeded] after the agent's
// time-out, a [*client.StoppedError] if the question did not get through, and a
// [*DeclinedError] if the addressee would not answer.
func (a *Agent) AskOne(ctx context.Context, to string, pattern term.Term) (belief term.Term, found bool, err error) {
	performative, content, err := a.ask(ctx, to, AskOne.Of(pattern))
	switch {
	case err != nil, performative == Untell:
		return nil, false, err
	case performative != Tell || !queryOf(pattern).matches(content) || holds[term.Var](content):
		return nil, false, misfit(to, AskOne)
	}
	return content, true, nil
}

// AskAll returns all of another agent's beliefs that match a pattern.
func (a *Agent) AskAll(ctx context.Context, to string, pattern term.Term) ([]term.Term, error) {
	performative, content, err := a.ask(ctx, to, AskAll.Of(pattern))
	if err != nil {
		return nil, err
	}
	beliefs, fits := content.(term.List)
	q := queryOf(pattern)
	for _, belief := range beliefs {
		fits = fits && q.matches(belief)
	}
	if performative != Tell || !fits || holds[term.Var](content) {
		return nil, misfit(to, AskAll)
	}
	return beliefs, nil
}

// AskHow returns another agent's plans for a trigger, such as goal(greet(_)).
// It does not learn them: [Agent.Learn] does.
func (a *Agent) AskHow(ctx context.Context, to string, trigger term.Term) ([]term.Term, error) {
	performative, content, err := a.ask(ctx, to, AskHow.Of(trigger))
	if err != nil {
		return nil, err
	}
	plans, ok := content.(term.List)
	if performative != TellHow || !ok {
		return nil, misfit(to, AskHow)
	}
	return plans, nil
}

// Learn takes plans as if their author had sent them with tellHow, so it must
// be trusted, and they have only its rights.
func (a *Agent) Learn(author string, plans []term.Term) error {
	c, err := a.prepare(author, Update{Learn: plans})
	if err != nil {
		return err
	}
	return a.change(author, &job{source: author}, c)
}

func misfit(from string, question Performative) error {
	return fmt.Errorf("the reply from %s does not answer the %s", from, question)
}

func (a *Agent) ask(ctx context.Context, to string, question term.Term) (Performative, term.Term, error) {
	ctx, cancel := context.WithTimeout(ctx, a.config.Timeout)
	defer cancel()
	reply, err := a.seat.Ask(ctx, to, question)
	if err != nil {
		return "", nil, err
	}
	performative, content := Split(reply.Term)
	if performative == Sorry {
		return "", nil, &DeclinedError{content}
	}
	return performative, content, nil
}

// Answers says what became of a question to many. Each addressee is in one field.
type Answers struct {
	// Replies holds each reply as it came, by the address that was asked.
	Replies map[string]term.Term
	// Silent did not reply in time. They are in the order that they were asked.
	Silent []string
	// Unreachable holds why the question could not be put: a
	// [*client.StoppedError] if it was refused or failed.
	Unreachable map[string]error
}

// AskMany puts any question to several agents at once, and waits until all have
// replied, the time-out has passed or ctx has ended. A time-out of zero is
// [DefaultTimeout]. A reply that comes later goes to the mailbox.
func AskMany(ctx context.Context, from *client.Agent, to []string, question term.Term, timeout time.Duration) Answers {
	if timeout == 0 {
		timeout = DefaultTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	type outcome struct {
		address string
		sent    bool
		reply   client.Message
		err     error
	}
	var outcomes []*outcome
	var waits sync.WaitGroup
	seen := map[string]bool{}
	for _, address := range to {
		if seen[address] {
			continue
		}
		seen[address] = true
		pending, err := from.AskAsync(ctx, address, question)
		o := &outcome{address: address, sent: err == nil, err: err}
		if outcomes = append(outcomes, o); o.sent {
			waits.Go(func() {
				if o.reply, o.err = pending.Reply(ctx); o.err == nil {
					_ = o.reply.Ack() // if this fails, the reply only comes once more, to the mailbox
				}
			})
		}
	}
	waits.Wait()
	answers := Answers{Replies: map[string]term.Term{}, Unreachable: map[string]error{}}
	for _, o := range outcomes {
		switch {
		case o.err == nil:
			answers.Replies[o.address] = o.reply.Term
		case o.sent && errors.Is(o.err, ctx.Err()):
			answers.Silent = append(answers.Silent, o.address)
		default:
			answers.Unreachable[o.address] = o.err
		}
	}
	return answers
}
