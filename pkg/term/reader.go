package term

import (
	"io"
	"strings"
	"unicode/utf8"
)

// MaxClauseDepth is the depth limit of a [Reader]. It is far above [MaxDepth]
// because each goal in the body of a clause adds a level.
const MaxClauseDepth = 10_000

// A Reader reads the clauses of a file one by one, with their positions.
type Reader struct {
	src string
	at  cursor
}

// NewReader returns a Reader at the start of text, past any byte-order mark.
func NewReader(text string) *Reader {
	return &Reader{src: strings.TrimPrefix(text, byteOrderMark), at: startOfText}
}

// Next reads a clause and its full stop, and returns [io.EOF] when there are no
// more. Any other error is a [*SyntaxError], after which the Reader has moved
// past the next full stop and can be used again.
func (r *Reader) Next() (*Node, error) {
	if r.Rest() == "" {
		return nil, io.EOF
	}
	p := r.parser()
	if t, _ := p.expression(clausePriority, commaJoins); t != nil && !p.fullStop() {
		p.unexpected("an operator or a full stop")
	}
	return r.finish(p, clauseEnd)
}

// NextItem reads one name(...) as far as its closing bracket, and a full stop
// if one follows. Its errors are those of [Reader.Next], except that it goes on
// from the end of the line where it failed.
func (r *Reader) NextItem() (*Node, error) {
	if r.Rest() == "" {
		return nil, io.EOF
	}
	p := r.parser()
	name := p.name()
	if p.pos += len(name); name == "" {
		p.unexpected("a name")
	} else if byteAt(p.src, p.pos) != '(' {
		p.unexpected(`"("`)
	} else if t, depth := p.compound(name, r.at.Pos); depth > p.maxDepth {
		p.failTooDeep()
	} else if end := p.pos; t != nil && !p.fullStop() {
		p.pos = end
	}
	return r.finish(p, lineEnd)
}

// Rest skips layout and comments, and returns the text that is still unread.
func (r *Reader) Rest() string {
	r.at.advance(r.src, layoutEnd(r.src, r.at.offset))
	return r.src[r.at.offset:]
}

// Pos returns the position of the first unread character. After [Reader.Rest]
// that is where the next clause starts.
func (r *Reader) Pos() Pos { return r.at.Pos }

// Skip passes over nBytes of the unread text, or all of it if it is shorter.
func (r *Reader) Skip(nBytes int) {
	r.at.advance(r.src, r.at.offset+min(max(nBytes, 0), len(r.src)-r.at.offset))
}

func (r *Reader) parser() *parser {
	return &parser{src: r.src, pos: r.at.offset, maxDepth: MaxClauseDepth, tree: &nodeBuilder{at: r.at}}
}

// finish moves past what p read or, if it failed, to where resume says.
func (r *Reader) finish(p *parser, resume func(src string, offset int) int) (*Node, error) {
	if p.err != nil {
		err := p.locatedError(r.at)
		r.at.advance(r.src, resume(r.src, p.pos))
		return nil, err
	}
	r.at.advance(r.src, p.pos)
	return p.tree.fromTop(0), nil
}

// clauseEnd returns the offset just after the first full stop from i on. It
// knows enough of the syntax not to be misled by a dot inside a token.
func clauseEnd(s string, i int) int {
	for i < len(s) {
		if isFullStop(s, i) {
			return i + 1
		}
		afterComment, _ := commentEnd(s, i)
		switch c := s[i]; {
		case afterComment > i:
			i = afterComment
		case c == '\'' || c == '"':
			end, closed := quoteEnd(s, i)
			if !closed && strings.HasSuffix(strings.TrimSpace(s[i:end]), ".") {
				return end // the open quote swallowed the full stop
			}
			i = end
		case strings.HasPrefix(s[i:], `0'\`) || strings.HasPrefix(s[i:], "0'''"):
			i += len(`0'\n`)
		case strings.HasPrefix(s[i:], "0'"):
			i += len("0'c")
		case is(c, wordChar):
			i = wordEnd(s, i)
		case is(c, symbolChar):
			i = symbolEnd(s, i)
		default:
			i++
		}
	}
	return len(s)
}

// quoteEnd returns the end of the quoted text at i, or of its line if it is
// not closed there.
func quoteEnd(s string, i int) (end int, closed bool) {
	quote := s[i]
	for i++; i < len(s); i++ {
		switch s[i] {
		case quote:
			return i + 1, true
		case '\n', '\r':
			return i, false
		case '\\':
			i++
			if strings.HasPrefix(s[i:], "\r\n") {
				i++
			} else if c := byteAt(s, i); c == 'x' || is(c, digitChar) {
				if i = digitsEnd(s, i+1, 16); byteAt(s, i) != '\\' {
					i--
				}
			}
		}
	}
	return len(s), false
}

// A cursor turns offsets that never decrease into positions, in linear time.
type cursor struct {
	Pos
	offset int
}

var startOfText = cursor{Pos: Pos{Line: 1, Column: 1}}

func (c *cursor) advance(s string, offset int) Pos {
	for ; c.offset < offset; c.offset++ {
		switch b := s[c.offset]; {
		case b == '\n' && byteAt(s, c.offset-1) == '\r':
		case b == '\n' || b == '\r':
			c.Line, c.Column = c.Line+1, 1
		case utf8.RuneStart(b):
			c.Column++
		}
	}
	return c.Pos
}
