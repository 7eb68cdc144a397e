package kqml_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/comity/comity/laws"
	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/kqml"
	"github.com/comity/comity/pkg/term"
)

func newMarket(t *testing.T) *world {
	w := newWorld(t)
	file, text, _ := laws.Stock("contractnet")
	w.law = w.PutLaw(file, string(text))
	return w
}

// contractor declines if its price is zero, and fails if that is negative.
func (w *world) contractor(price term.Int) kqml.Config {
	return kqml.Config{Handler: kqml.Contractor{
		Bid: func(context.Context, kqml.Contract) (term.Term, error) {
			if price == 0 {
				return nil, &kqml.DeclinedError{Reason: parse("busy")}
			}
			return price, nil
		},
		Perform: func(_ context.Context, c kqml.Contract) (term.Term, error) {
			if price < 0 {
				panic("a secret")
			}
			return term.New("done", c.Task, c.Bid), nil
		},
	}.Handler(func(a *kqml.Agent, m client.Message) (kqml.Update, error) {
		w.notes <- a.Seat().Address() + " got " + m.Text
		return kqml.Update{}, nil
	})}
}

func (w *world) call(ctx context.Context, from *client.Agent, participants ...string) *kqml.Round {
	round, err := kqml.CallForProposals(ctx, from, kqml.Call{ID: "j", Task: parse("paint"), Participants: participants, Bidding: time.Hour, Work: time.Hour})
	if err != nil {
		w.t.Error(err)
	}
	return round
}

func (w *world) refused(err error, reason string) {
	w.t.Helper()
	if stopped, ok := errors.AsType[*client.StoppedError](err); !ok || !strings.HasPrefix(stopped.Receipt.Reason, reason) {
		w.t.Fatalf("got %v, want %s", err, reason)
	}
}

func (w *world) leavesNothing(a *client.Agent) {
	w.t.Helper()
	w.Advance(2 * time.Hour)
	state, err := a.State(w.ctx)
	w.check(err)
	w.equal(term.List(state), "[]")
}

func TestContractIsAwarded(t *testing.T) {
	w := newMarket(t)
	for name, price := range map[string]term.Int{"ann": 7, "bob": 5, "cat": 0} {
		w.agent(name, w.contractor(price))
	}
	boss := w.seat("boss")
	round := w.call(w.ctx, boss, "ann@lab", "bob@lab", "cat@lab", "dan@lab", "ann@lab")
	if got := fmt.Sprint(round.Proposals, round.Declined, round.Silent); got != "[{ann@lab 7} {bob@lab 5}] map[cat@lab:busy] []" {
		t.Fatalf("got %s", got)
	}
	w.refused(round.Unreachable["dan@lab"], "destinationInvalid")
	_, err := round.Accept(w.ctx, "cat@lab")
	w.refused(err, "noProposal")
	if _, err := round.Award(w.ctx, "cat@lab"); err == nil {
		t.Fatal("an agent that declined won")
	}

	result, err := round.Award(w.ctx, "bob@lab")
	w.check(err)
	w.equal(result, "done(paint,5)")
	w.noted("ann@lab got reject(j)")
	w.refused(round.Reject(w.ctx, "bob@lab"), "alreadyDecided")
	w.leavesNothing(boss)
}

func TestContractOutlivesItsParticipantsProgram(t *testing.T) {
	w := newMarket(t)
	boss, first := w.seat("boss"), w.agent("bob", w.contractor(5))
	w.agent("ann", w.contractor(-1))
	round := w.call(w.ctx, boss, "ann@lab", "bob@lab")
	_, err := round.Accept(w.ctx, "ann@lab")
	if declined, ok := errors.AsType[*kqml.DeclinedError](err); !ok || declined.Reason.String() != "error" {
		t.Fatalf("a panic gave %v", err)
	}

	w.awaitMail(first.Seat(), 0)
	first.Close()
	w.run(first.Seat(), w.contractor(99))
	result, err := round.Accept(w.ctx, "bob@lab")
	w.check(err)
	w.equal(result, "done(paint,5)")
}

func TestLateParticipantIsSilentAndThenRefused(t *testing.T) {
	w := newMarket(t)
	boss, slow := w.seat("boss"), w.seat("slow")
	ctx, timeIsUp := context.WithCancel(w.ctx)
	defer timeIsUp()
	done := make(chan *kqml.Round)
	go func() { done <- w.call(ctx, boss, "slow@lab") }()
	w.awaitMail(slow, 1)
	w.Advance(time.Hour)
	timeIsUp()
	if round := <-done; fmt.Sprint(round.Silent) != "[slow@lab]" {
		t.Fatalf("got %+v", round)
	}
	w.refused(w.run(slow, w.contractor(1)).Send(w.ctx, "boss@lab", parse("propose(j, 1)")), "deadlinePassed")
	w.awaitMail(slow, 0)
	w.awaitMail(boss, 0)
}

func TestLargestCallIsCleanedUp(t *testing.T) {
	w := newMarket(t)
	boss := w.seat("boss")
	var addresses []string
	for n := range 257 {
		addresses = append(addresses, w.agent(fmt.Sprint("p", n), w.contractor(1)).Seat().Address())
	}
	round := w.call(w.ctx, boss, addresses...)
	w.refused(round.Unreachable["p256@lab"], "tooManyParticipants")
	w.leavesNothing(boss)
	var rejections []string
	for _, address := range addresses[:256] {
		rejections = append(rejections, address+" got reject(j)")
	}
	w.noted(rejections...)
}

func TestLongBidIsRefused(t *testing.T) {
	w := newMarket(t)
	boss, ann := w.seat("boss"), w.agent("ann", kqml.Config{})
	w.send(boss, "ann", "cfp(j, paint, 1000, 1000)")
	w.refused(ann.Send(w.ctx, "boss@lab", parse("propose(j, "+strings.Repeat("x", 8193)+")")), "bidTooLong")
	w.send(ann.Seat(), "boss", "propose(j, "+strings.Repeat("x", 8192)+")")
}
