package law

import (
	"github.com/comity/comity/internal/logic"
	"github.com/comity/comity/pkg/term"
)

// Judge rules on events under one law, for any number of agents. It is not safe
// for concurrent use.
type Judge struct {
	world   world
	machine *logic.Machine
	ops     []Op
}

// NewJudge returns a judge for l.
func (l *Law) NewJudge() *Judge {
	j := &Judge{world: world{law: l}}
	j.machine = l.program.NewMachine(&j.world)
	return j
}

// Law returns the law that j applies.
func (j *Judge) Law() *Law { return j.world.law }

// Rule returns the ruling on e. It changes neither s nor e, and depends on
// nothing else. The ruling's Ops are valid until the next call of Rule.
func (j *Judge) Rule(s *Situation, e *Event) Ruling {
	j.world.situation, j.world.event = s, e
	var r Ruling
	r.Steps, r.Void = j.machine.Run(MaxSteps, func() { j.decide(&r) })
	j.world.situation, j.world.event = nil, nil
	return r
}

// decide keeps r.Line at the rule in hand, in case the run is stopped there.
func (j *Judge) decide(r *Ruling) {
	e := j.world.event
	if !e.Kind.valid() {
		j.machine.Stop(term.New("error", term.New("domain_error", term.Text("event"), e.Term()), term.Text("rule")))
	}
	rules := j.world.law.rules[e.Kind].candidates(e.Args[events[e.Kind].subject])
	for rule := rules.next(); rule != nil; rule = rules.next() {
		r.Line = rule.line
		outcome := j.machine.Try(rule.compiled, e.Args[:])
		if outcome == logic.Committed {
			break
		}
		if outcome == logic.Solved {
			r.Ops = j.operations()
			return
		}
	}
	r.Line = 0
}

// operations turns the effects of a solution into operations, or stops the run.
func (j *Judge) operations() []Op {
	b := builder{machine: j.machine, event: j.world.event, self: j.world.situation.Self, ops: j.ops[:0]}
	for _, effect := range j.machine.Effects() {
		if b.add(effect); b.fault != "" {
			j.machine.Stop(term.New("malformedOperation", logic.Brief(termOf(effect)), term.Text(b.fault)))
		}
		if n := len(b.ops); n > 0 && b.ops[n-1].Kind == Quit {
			break
		}
	}
	j.ops = b.ops
	return b.ops
}

func termOf(e logic.Effect) term.Term {
	if e.Name == "" && len(e.Args) == 1 {
		return e.Args[0]
	}
	return term.New(e.Name, e.Args...)
}
