package controller_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/comitytest"
	"github.com/comity/comity/pkg/term"
)

const busyLaw = `initialCS([count(0)]).
	sent(_, keep(N), _) :- do(add(kept(N))), do(incr(count, 1)).
	sent(_, drop(N), _) :- do(remove(kept(N))).
	sent(_, swap(N), _) :- do(replace(kept(_), swapped(N))).
	sent(_, alarm(N), _) :- Seconds is N + 1, do(imposeObligation(alarm(N), Seconds)).
	sent(_, mute(N), _) :- do(repealObligation(alarm(N))).
	sent(_, leave(0), _) :- do(quit).
	sent(_, _, _) :- hops(H), do(set(hops(_), hops(H))), do(forward).
	arrived(_, _, _) :- do(deliver).
	obligationDue(alarm(0)) :- throw(broken).
	obligationDue(T) :- do(deliver(T)).
	exception(_, Cause) :- do(add(Cause)).`

// play makes seeded random calls, and returns all that they showed.
func play(t *testing.T, seed uint64, partitions int, restartEvery int) (seen []string) {
	w := &world{System: comitytest.Start(t, comitytest.Options{Partitions: partitions}), t: t, ctx: t.Context()}
	law, random := w.law(busyLaw), rand.New(rand.NewPCG(seed, 0))
	addresses := []string{alice, bob, "carol@x", "dan@y"}
	verbs := []string{"keep", "drop", "swap", "alarm", "mute", "leave", "say", "say"}
	for step := range 400 {
		address := addresses[random.IntN(len(addresses))]
		a := w.Operator.Agent(address)
		switch random.IntN(10) {
		case 0:
			_, err := w.Operator.Adopt(w.ctx, address, law)
			seen = append(seen, fmt.Sprint(err))
		case 1:
			w.Advance(time.Second)
		case 2:
			messages, err := a.Fetch(w.ctx, 0, 0)
			for _, message := range messages {
				seen = append(seen, message.From+" "+message.Text)
			}
			if err == nil && len(messages) > 0 {
				w.must(messages[random.IntN(len(messages))].AckSync(w.ctx))
			}
		default:
			message := term.New(verbs[random.IntN(len(verbs))], term.Int(random.IntN(4)))
			key := []string{"", "", "", "a", "b"}[random.IntN(5)]
			receipt, err := a.Send(w.ctx, addresses[random.IntN(len(addresses))], message, client.WithKey(key))
			seen = append(seen, fmt.Sprint(receipt.Status, receipt.Reason, receipt.Nearest, err))
		}
		if step%restartEvery == restartEvery-1 {
			w.Restart(0)
		}
		seen = append(seen, fmt.Sprint(a.State(w.ctx)), fmt.Sprint(a.Obligations(w.ctx)), fmt.Sprint(a.Parked(w.ctx)))
	}
	return seen
}

func TestRestartsAndPartitionsChangeNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			want, got := play(t, seed, 1, 1000), play(t, seed, 4, 50)
			for i := range max(len(want), len(got)) {
				if i >= min(len(want), len(got)) || got[i] != want[i] {
					t.Fatalf("observation %d differs: got %q, want %q", i, got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
				}
			}
		})
	}
}
