package term

import (
	"math"
	"math/rand/v2"
)

// A generator makes random terms from small pools, so that awkward neighbours
// and equal terms both turn up often.
type generator struct {
	*rand.Rand
	jsonOnly bool
}

func newGenerator(seed uint64) generator { return generator{Rand: rand.New(rand.NewPCG(seed, 0))} }

func pick[T any](g generator, from ...T) T { return from[g.IntN(len(from))] }

var awkwardNames = []string{
	"a", "b", "hello", "e5", "é", "Éa", "名前", "e\u0301", "", " ", "_", "X", "1", "true", "null", "[]", "{}", ConsName,
	"is", "mod", "not", "xor", "-", "+", "*", "/", "^", "**", "=", "=..", ":", ":-", "?-", "->", "<-", "@", "#", `\`, `\+`,
	",", ";", "|", "!", ".", "/*", "%", "'", `"`, "a'b", "a\nb", "\x00\x1b\x7f\u0085", "\u2028\u202e\ufeff", "\ufffd", "😀",
}

func (g generator) name() string { return pick(g, awkwardNames...) }

func (g generator) number() Term {
	switch g.IntN(6) {
	case 0:
		return pick(g, Int(math.MinInt64), math.MaxInt64, 1<<53, 1<<53+1, Int(g.Int64()))
	case 1:
		return pick(g, Float(0), Float(math.Copysign(0, -1)), 1, -1, 0.1, 1e21, 1e-7, 1<<53, 1<<63, 5e-324, math.MaxFloat64)
	case 2:
		if f := Float(math.Float64frombits(g.Uint64())); f.isFinite() {
			return f
		}
	case 3:
		return pick(g, Decimal("9223372036854775808"), "-9223372036854775809", "1.0e400", "-1.5e-400",
			"0.10000000000000001", "9.007199254740993e15", "9.223372036854775809e18", "9223372036854775809")
	}
	return Int(g.IntN(5) - 2)
}

func (g generator) terms(n, depth int) []Term {
	terms := make([]Term, n)
	for i := range terms {
		terms[i] = g.term(depth)
	}
	return terms
}

func (g generator) term(depth int) Term {
	kind := g.IntN(12)
	if depth == 0 {
		kind = g.IntN(5)
	}
	switch {
	case kind <= 1:
		return Text(g.name())
	case kind == 2:
		return g.number()
	case kind == 3 && !g.jsonOnly:
		return pick(g, Var("X"), "_", "_y", "Ωmega", "E5")
	case kind <= 4:
		return pick[Term](g, Bool(true), Bool(false), Null{})
	case kind == 5 || g.jsonOnly && kind > 8:
		return List(g.terms(g.IntN(4), depth-1))
	case kind == 6 || g.jsonOnly:
		m := Map{}
		for _, value := range g.terms(g.IntN(4), depth-1) {
			key := pick(g, "a", "b", g.name())
			if _, taken := m.Get(key); !taken {
				m = append(m, Field{key, value})
			}
		}
		return m
	}
	return New(g.name(), g.terms(pick(g, 1, 1, 2, 2, 2, 3, 5), depth-1)...)
}

// pattern returns a pattern that t matches, putting in binds what its slots meet.
func (g generator) pattern(t Term, binds *[]Term) Term {
	each := func(terms []Term) []Term {
		patterns := make([]Term, len(terms))
		for i, t := range terms {
			patterns[i] = g.pattern(t, binds)
		}
		return patterns
	}
	switch g.IntN(10) {
	case 0:
		return Any
	case 1, 2:
		*binds = append(*binds, t)
		return Slot(len(*binds) - 1)
	}
	switch t := t.(type) {
	case *Compound:
		return New(t.Name, each(t.Args)...)
	case List:
		if len(t) > 0 && g.IntN(3) == 0 {
			return New(ConsName, each([]Term{t[0], t[1:]})...)
		}
		return List(each(t))
	case Map:
		var m Map
		kept := pick(g, len(t), g.IntN(len(t)+1))
		for _, i := range g.Perm(len(t))[:kept] {
			m = append(m, Field{t[i].Key, g.pattern(t[i].Value, binds)})
		}
		if kept < len(t) || g.IntN(4) == 0 {
			return OpenMap(m)
		}
		return m
	}
	return t
}
