package law

import "github.com/comity/comity/pkg/term"

// Limits on a law and on one ruling.
const (
	MaxLawSize    = 256 << 10
	MaxSteps      = 100_000
	MaxOperations = 1_000
)

// Ruling is a law's answer to one event.
type Ruling struct {
	// Line is where the clause that decided, or that broke, starts. It is zero
	// when no clause gave a solution.
	Line int
	// Ops are the operations to carry out, in order. A void ruling has none.
	Ops []Op
	// Void says why the ruling is void, such as stepLimit(100000), or is nil.
	Void term.Term
	// Steps is the work that the ruling took.
	Steps int
}

// OpKind names an operation, after synonyms and shorthands are resolved.
type OpKind uint8

// The operations, with the arguments that [Op.Args] holds for each. Only the
// arguments called patterns may hold a [term.Slot]. Addresses are [term.Text].
const (
	Forward     OpKind = iota + 1 // X, M, Y; a multicast is one Forward for each addressee
	Reply                         // Id (text), M, Y
	Deliver                       // X, M, Y; the labels X and Y may be any term
	Add                           // T; addCS is one Add for each term
	Remove                        // pattern
	Replace                       // pattern, and a pattern whose slots all occur in the first
	Set                           // pattern, T
	Incr                          // name (text), amount (Int or Float); decr negates the amount
	ReplaceCS                     // list
	Impose                        // T, delay in milliseconds (Int, above zero)
	Repeal                        // pattern
	DiscloseCS                    // a list of names (text), or nil for all
	DiscloseLaw                   // none
	Show                          // whether to show the repertoire, and the state (Bool, Bool)
	Quit                          // none
	Refuse                        // reason
	ResetHops                     // none
)

// Op is one well-formed operation of a ruling.
type Op struct {
	Kind OpKind
	// Verbatim reports that the message of a Forward or Deliver is known to be
	// the event's own, so that it need not be written out again.
	Verbatim bool
	// Slots is the number of slots in the operation's patterns.
	Slots int
	Args  [3]term.Term
}
