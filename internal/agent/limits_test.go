package agent

import (
	"fmt"
	"strings"
	"testing"

	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

func TestArrivalThatDoesNotFitIsVoidWhole(t *testing.T) {
	needed := len("you@local"+"hello") + len("you@local"+"extra")
	for name, c := range map[string]struct {
		count, size int
		fits        bool
	}{
		"just enough places": {count: MaxMailboxCount - 2, fits: true},
		"one place short":    {count: MaxMailboxCount - 1},
		"just enough bytes":  {size: MaxMailboxSize - needed, fits: true},
		"one byte short":     {size: MaxMailboxSize - needed + 1},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t, `arrived(_, _, _) :- do(add(seen)), do(deliver), do(deliver(extra)).`)
			b.setting.MailCount, b.setting.MailSize = c.count, c.size
			fate := b.arrive("hello")
			if c.fits {
				b.wantReceipt(fate, wire.Delivered, "")
				b.wantBag(wire.ControlState, "[seen]")
				return
			}
			b.wantReceipt(fate, wire.Failed, "mailboxFull")
			if fate.Exception != MailboxFull {
				t.Errorf("the sender's exception is %v", fate.Exception)
			}
			b.wantNoEffects()
			b.wantBag(wire.ControlState, "[]")
		})
	}
}

func TestDeliveryToOwnFullMailboxRaisesAnException(t *testing.T) {
	b := newBench(t, `
		sent(_, _, To) :- do(deliver(fits)), do(deliver(To, one, Self)), do(deliver(two)), do(add(stands)).
		exception(Failed, Cause) :- do(add(Failed-Cause)), do(deliver(again)).`)
	b.setting.MailCount = MaxMailboxCount - 1
	b.onApply = func(e *Effects) { b.setting.MailCount += len(e.Mail) }
	b.wantReceipt(b.send("go"), wire.Handled, "")
	b.wantBag(wire.ControlState, "[stands,deliver('you@local',one,'me@local')-mailboxFull,deliver('me@local',two,'me@local')-mailboxFull]")
	if len(b.applied) != 3 {
		t.Fatalf("%d events, want the send and two exceptions", len(b.applied))
	}
	for _, e := range b.applied[1:] {
		if e.Event.Reason != "mailboxFull" || e.Event.Cause != b.applied[0].Event.ID {
			t.Errorf("an exception whose own delivery failed is recorded as %+v", e.Event)
		}
	}
}

func TestFateShowsAQuitOverAFullMailbox(t *testing.T) {
	b := newBench(t, `
		sent(_, _, _) :- do(deliver(one)), do(deliver(two)).
		exception(_, mailboxFull) :- do(quit).`)
	b.setting.MailCount = MaxMailboxCount
	if fate := b.send("go"); !fate.Quit || len(b.applied) != 2 {
		t.Errorf("quit is %v after %d events, want true after 2", fate.Quit, len(b.applied))
	}
}

func TestEffectsLimit(t *testing.T) {
	large := strings.Repeat("x", MaxEffectsSize/4-100)
	for _, op := range []string{"add(M)", "deliver(M)", "forward(Self, M, Self)", "imposeObligation(M, 1)"} {
		t.Run(op, func(t *testing.T) {
			four := strings.Repeat("do("+op+"), ", 4)
			b := newBench(t, fmt.Sprintf("sent(_, four(M), _) :- %s true.\nsent(_, five(M), _) :- %[1]s do(%s).", four, op))
			b.wantReceipt(b.send("five("+large+")"), wire.Refused, "effectsLimit(bytes(4194304))")
			b.wantNoEffects()
			b.wantReceipt(b.send("four("+large+")"), wire.Handled, "")
		})
	}
}

// Each stored term is a record of the commit, however short its text is.
func TestRewritingTheStateAgainAndAgainIsTooLarge(t *testing.T) {
	b := newBench(t, `
		sent(_, once(L), _) :- do(replaceCS(L)).
		sent(_, often(L), _) :- `+strings.Repeat("do(replaceCS(L)), ", 10)+`true.`)
	list := "[" + strings.Repeat("x,", MaxStateTerms/2-1) + "x]"
	b.wantReceipt(b.send("once("+list+")"), wire.Handled, "")
	b.wantReceipt(b.send("often("+list+")"), wire.Refused, "effectsLimit(terms(101000))")
	b.wantNoEffects()
}

func TestObligationQuota(t *testing.T) {
	b := newBench(t, `
		sent(_, one, _) :- do(imposeObligation(a, 1)).
		sent(_, two, _) :- do(imposeObligation(a, 1)), do(imposeObligation(a, 1)).
		sent(_, swap, _) :- do(imposeObligation(b, 1)), do(repealObligation(a)).
		obligationDue(b) :- do(imposeObligation(c, 1)).
		obligationDue(c) :- do(imposeObligation(d, 1)), do(imposeObligation(d, 1)).`)
	b.setting.ObligationRoom = 1
	b.wantReceipt(b.send("two"), wire.Refused, "tokenQuota(obligations)")
	b.wantNoEffects()
	b.wantReceipt(b.send("one"), wire.Handled, "")

	// A token that is over its quota can still exchange one obligation for another.
	b.setting.ObligationRoom = -3
	b.wantReceipt(b.send("swap"), wire.Handled, "")
	b.due()
	b.wantBag(wire.Obligations, "[obligation(c,0,1000)]")

	// What the law does by itself is not for the actor to stop by filling the quota.
	b.due()
	b.wantBag(wire.Obligations, "[obligation(d,0,1000),obligation(d,0,1000)]")
	b.wantBag(wire.ParkedObligations, "[]")
}

func TestStateRoom(t *testing.T) {
	b := newBench(t, `initialCS([old]).
		sent(_, grow, _) :- do(add(new)).
		sent(_, pass, _) :- do(forward).
		sent(_, shrink, _) :- do(remove(old)).
		sent(_, leave, _) :- do(deliver(bye)), do(quit).
		arrived(_, _, _) :- do(add(new)).`)
	b.setting.StateRoom = Footprint(1, len("new"))
	b.wantReceipt(b.send("grow"), wire.Handled, "")

	b.setting.StateRoom, b.setting.StateReserve = -1, Footprint(1, len("new"))+1
	for _, message := range []string{"grow", "pass"} {
		b.wantReceipt(b.send(message), wire.Refused, "serviceStateFull")
		b.wantNoEffects()
	}
	b.wantReceipt(b.arrive("accepted"), wire.Handled, "")
	b.setting.StateRoom--
	b.wantReceipt(b.arrive("accepted"), wire.Refused, "serviceStateFull")
	b.wantReceipt(b.send("shrink"), wire.Handled, "")
	b.wantReceipt(b.send("leave"), wire.Handled, "")
}

// A host reads back all that it is given with term.ParseBuilt, as at a restart.
// The ruler's own wrappers must not take a term past that limit.
func TestWhatIsHandedOverCanBeReadBack(t *testing.T) {
	for _, body := range []string{
		"do(imposeObligation(T, 1))", "do(add(T)), do(discloseCS(all))", "do(add(T)), do(show(cs(all)))",
		"do(refuse(T))", "throw(T)", "do(forward(Self, T, Self))",
	} {
		for depth := term.MaxBuiltDepth - 4; depth <= term.MaxBuiltDepth; depth++ {
			b := newBench(t, fmt.Sprintf(`
				nest(0, T, T) :- !.
				nest(N, T, Deep) :- M is N - 1, nest(M, f(T), Deep).
				sent(_, _, _) :- do(imposeObligation(start, 1)).
				arrived(_, _, _) :- nest(%d, x, T), %s.
				obligationDue(_) :- nest(%[1]d, x, T), %[2]s, do(imposeObligation(next, 1)).`, depth, body))
			var written []string
			b.onApply = func(e *Effects) { written = append(written, writtenTerms(e)...) }
			b.send("start")
			b.due()
			if cause := b.arrive("go").Exception; cause != nil {
				written = append(written, cause.String())
			}
			for _, text := range written {
				if _, err := term.ParseBuilt(text); err != nil {
					t.Errorf("%s at depth %d gives %.30s...: %v", body, depth, text, err)
				}
			}
		}
	}
}

func writtenTerms(e *Effects) (texts []string) {
	for _, change := range e.Changes {
		if change.New != nil {
			texts = append(texts, string(change.Text))
		}
	}
	for _, mail := range e.Mail {
		texts = append(texts, mail.Text)
	}
	for _, m := range e.Forwards {
		texts = append(texts, m.Text)
	}
	return texts
}
