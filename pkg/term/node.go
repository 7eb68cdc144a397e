package term

import (
	"slices"
	"strconv"
)

// A Pos is a place in a text. Both numbers start at 1, and columns count
// characters. LF, CRLF and a lone CR each end a line.
type Pos struct {
	Line, Column int
}

// String returns "line:column".
func (p Pos) String() string { return strconv.Itoa(p.Line) + ":" + strconv.Itoa(p.Column) }

// A Node is a term that a [Reader] read, and where its text starts. For an
// infix operator that is the start of the left operand.
type Node struct {
	Term Term
	Pos  Pos
	// Args mirror the arguments of a compound, the elements of a list or the
	// values of a map.
	Args []*Node
}

// A nodeBuilder follows the parser, holding the nodes that have no parent yet.
type nodeBuilder struct {
	at     cursor
	stack  []*Node
	joined prepender[*Node]
}

// here returns the position of the next token, if positions are wanted.
func (p *parser) here() Pos {
	if p.tree == nil {
		return Pos{}
	}
	return p.tree.at.advance(p.src, p.pos)
}

// node returns t, noting that it is made of the last few terms that were read.
func (p *parser) node(t Term, at Pos, parts int) Term {
	if p.tree != nil {
		p.tree.reduce(t, at, parts)
	}
	return t
}

func (b *nodeBuilder) reduce(t Term, at Pos, parts int) {
	n, first := &Node{Term: t, Pos: at}, len(b.stack)-parts
	if parts > 0 {
		n.Args = slices.Clone(b.stack[first:])
	}
	b.stack = append(b.stack[:first], n)
}

// join replaces the nodes of some heads and a tail with that of the whole list.
func (b *nodeBuilder) join(list List, at Pos, heads int) {
	tail := len(b.stack) - 1
	args := b.joined.prepend(b.stack[tail-heads:tail], b.stack[tail].Args)
	b.stack = append(b.stack[:tail-heads], &Node{Term: list, Pos: at, Args: args})
}

func (b *nodeBuilder) fromTop(i int) *Node { return b.stack[len(b.stack)-1-i] }
