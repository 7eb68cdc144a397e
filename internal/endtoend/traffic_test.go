package endtoend

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/comity/comity/pkg/client"
	"github.com/comity/comity/pkg/term"
)

// trafficNodes is enough for every one of four partitions to hold several.
const trafficNodes = 12

// traffic keeps a site busy with ping-pong pairs and numbered streams, and
// afterwards checks all that they saw. The site's servers may come and go.
type traffic struct {
	site     *site
	operator *client.Client
	tokens   map[string]string // by node
	pairs    []*pair
	streams  []*stream

	// ctx ends with the test, or with the first error as its cause.
	ctx     context.Context
	abort   context.CancelCauseFunc
	senders sync.WaitGroup
	readers sync.WaitGroup

	stopping atomic.Bool
	flooding atomic.Bool // the bulky stream runs only while this is set
	receipts atomic.Int64
}

// startTraffic needs [site.putTrafficLaws]. Its agents' names start with prefix.
func startTraffic(s *site, prefix string, random *rand.Rand) *traffic {
	s.t.Helper()
	tr := &traffic{site: s, operator: s.operator(), tokens: map[string]string{}}
	tr.ctx, tr.abort = context.WithCancelCause(s.t.Context())
	s.t.Cleanup(func() {
		tr.senders.Wait()
		tr.readers.Wait()
	})
	adopt := func(role string, flow, node int, law string) *client.Agent {
		address := fmt.Sprintf("%s%s%d@node%d", prefix, role, flow, node%trafficNodes)
		return must(tr.operator.Adopt(s.context(), address, law))(s.t)
	}
	for i := range trafficNodes {
		node := fmt.Sprint("node", i)
		spec := client.TokenSpec{Node: node, Laws: []string{countingLaw}, Quota: client.Quota{Keys: 1 << 30}}
		tr.tokens[node] = must(tr.operator.CreateToken(s.context(), spec))(s.t)
	}
	// Flow 0 stays within a node, and the others reach ever further.
	for i, habit := range []habit{steady, steady, steady, steady, restless, restless, restless, hoarding, bulky} {
		tr.streams = append(tr.streams, &stream{
			traffic: tr, habit: habit, from: adopt("source", i, i, countingLaw), to: adopt("sink", i, 2*i, countingLaw),
			random: rand.New(rand.NewPCG(random.Uint64(), 0)), drain: make(chan struct{}),
		})
	}
	for i := range trafficNodes / 2 {
		tr.pairs = append(tr.pairs, &pair{
			traffic: tr, endsOnPing: i%2 == 0,
			pinger: must(adopt("pinger", i, 11-i, pingPongLaw).Attach(s.context()))(s.t),
			ponger: must(adopt("ponger", i, 11-2*i, pingPongLaw).Attach(s.context()))(s.t),
		})
	}
	for _, p := range tr.pairs {
		tr.spawn(&tr.senders, p.pinger.Address(), p.play)
	}
	for _, st := range tr.streams {
		tr.spawn(&tr.senders, st.from.Address(), st.sendAll)
		tr.spawn(&tr.readers, st.to.Address(), st.readAll)
	}
	return tr
}

func (tr *traffic) spawn(group *sync.WaitGroup, name string, work func(context.Context) error) {
	group.Go(func() {
		if err := work(tr.ctx); err != nil {
			tr.abort(fmt.Errorf("%s: %w", name, err))
		}
	})
}

// await is waitFor that gives up as soon as the traffic has failed.
func (tr *traffic) await(what string, condition func() bool) {
	tr.site.t.Helper()
	waitFor(tr.site.t, what, func() bool {
		tr.site.t.Helper()
		check(tr.site.t, context.Cause(tr.ctx))
		return condition()
	})
}

func (tr *traffic) awaitProgress() {
	tr.site.t.Helper()
	before := tr.receipts.Load()
	tr.await("more receipts", func() bool { return tr.receipts.Load() > before+100 })
}

// settle ends the sending, and waits until every obligation has come due and
// every mailbox is empty. It goes by the system's counts and not the ledgers',
// so that a loss shows in the audit and not as a time-out.
func (tr *traffic) settle() {
	tr.site.t.Helper()
	tr.stopping.Store(true)
	tr.awaitGroup("the last receipts", &tr.senders)
	for _, st := range tr.streams {
		close(st.drain)
	}
	tr.awaitGroup("the last mail", &tr.readers)
}

func (tr *traffic) awaitGroup(what string, group *sync.WaitGroup) {
	tr.site.t.Helper()
	var done atomic.Bool
	go func() {
		group.Wait()
		done.Store(true)
	}()
	tr.await(what, done.Load)
	check(tr.site.t, context.Cause(tr.ctx))
}

// verify audits settled traffic, and compares the control states with it.
func (tr *traffic) verify() {
	t := tr.site.t
	t.Helper()
	reminders, keyedRepeats := 0, 0
	for _, st := range tr.streams {
		if st.habit == bulky && len(st.ledger.sends) == 0 {
			continue
		}
		st.ledger.mustBalance(t, st.from.Address())
		sent := len(st.ledger.sends)
		due, _ := firstHandovers("", st.ledger.reminders)
		tr.mustHold(st.from, fmt.Sprintf("left(%d)", sent), "came(0)", "reminded(0)")
		tr.mustHold(st.to, "left(0)", fmt.Sprintf("came(%d)", sent), fmt.Sprintf("reminded(%d)", len(due)))
		reminders, keyedRepeats = reminders+len(due), keyedRepeats+st.repeats
	}
	for _, p := range tr.pairs {
		p.pings.mustBalance(t, p.pinger.Address())
		p.pongs.mustBalance(t, p.ponger.Address())
		var waiting, owing []string
		if len(p.pings.items) > len(p.pongs.items) {
			waiting = append(waiting, term.New("pingTo", term.Text(p.ponger.Address())).String())
			owing = append(owing, term.New("pingFrom", term.Text(p.pinger.Address())).String())
		}
		tr.mustHold(p.pinger.Agent, waiting...)
		tr.mustHold(p.ponger.Agent, owing...)
	}
	t.Logf("%d receipts, %d obligations, %d sends repeated by key", tr.receipts.Load(), reminders, keyedRepeats)
}

// mustHold checks that an agent has a control state, and nothing else.
func (tr *traffic) mustHold(a *client.Agent, want ...string) {
	t := tr.site.t
	t.Helper()
	if got := stateOf(tr.site, a); !sameTerms(got, want) {
		t.Errorf("%s has the state %v, want %v", a.Address(), got, want)
	}
	if info := must(a.Info(tr.site.context()))(t); info.Mail+info.Obligations+info.Parked != 0 {
		t.Errorf("%s has something left over: %+v", a.Address(), info)
	}
}

func stateOf(s *site, a *client.Agent) []string {
	s.t.Helper()
	return textsOf(must(a.State(s.context()))(s.t))
}

func textsOf(terms []term.Term) (texts []string) {
	for _, entry := range terms {
		texts = append(texts, entry.String())
	}
	return texts
}

func sameTerms(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// noteReceipt enters a receipt, which for a repeat must be the first one again.
func (tr *traffic) noteReceipt(s *send, receipt client.Receipt) error {
	if receipt.Status != client.Delivered {
		return fmt.Errorf("got the receipt %+v", receipt)
	}
	if !s.id.IsZero() && s.id != receipt.ID {
		return fmt.Errorf("message %s was repeated under its key, and became %s", s.id, receipt.ID)
	}
	s.id = receipt.ID
	tr.receipts.Add(1)
	return nil
}

// numbered splits a message such as item(7,...) into its name and its leading numbers.
func numbered(m *client.Message) (name string, numbers [2]int) {
	compound, ok := m.Term.(*term.Compound)
	if !ok {
		return "", numbers
	}
	for i, arg := range compound.Args[:min(len(compound.Args), len(numbers))] {
		number, _ := arg.(term.Int)
		numbers[i] = int(number)
	}
	return compound.Name, numbers
}
