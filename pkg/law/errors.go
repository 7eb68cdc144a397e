package law

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/comity/comity/pkg/term"
)

// maxErrors is how many errors a load lists before it says that there are more.
const maxErrors = 100

// Error is one thing that is wrong with a law. Lines and columns start at 1.
type Error struct {
	File         string
	Line, Column int
	Msg          string
}

// Error returns "file:line:column: message".
func (e *Error) Error() string { return fmt.Sprintf("%s:%d:%d: %s", e.File, e.Line, e.Column, e.Msg) }

// Errors is all that is wrong with a law, in the order of the text.
type Errors []*Error

// Error returns a line for each error.
func (es Errors) Error() string {
	lines := make([]string, len(es))
	for i, e := range es {
		lines[i] = e.Error()
	}
	return strings.Join(lines, "\n")
}

func (l *loader) report(pos term.Pos, msg string) {
	l.errors = append(l.errors, &Error{l.law.File, pos.Line, pos.Column, msg})
}

func (l *loader) errorf(pos term.Pos, format string, args ...any) {
	l.report(pos, fmt.Sprintf(format, args...))
}

func (l *loader) syntaxError(err error) {
	e, ok := errors.AsType[*term.SyntaxError](err)
	if !ok {
		l.report(start, err.Error())
		return
	}
	l.report(term.Pos{Line: e.Line, Column: e.Column}, e.Msg)
}

func notYet(what string) string { return what + " is not supported yet" }

// sortedErrors drops repeats, which come of compiling a rule in more than one form.
func (l *loader) sortedErrors() Errors {
	slices.SortFunc(l.errors, func(a, b *Error) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column, strings.Compare(b.Msg, a.Msg))
	})
	// A repeat may lack the hint that the first had.
	es := slices.CompactFunc(l.errors, func(a, b *Error) bool {
		return a.Line == b.Line && a.Column == b.Column && (strings.HasPrefix(a.Msg, b.Msg) || strings.HasPrefix(b.Msg, a.Msg))
	})
	if len(es) > maxErrors {
		es[maxErrors].Msg = fmt.Sprintf("and %d more errors", len(es)-maxErrors)
		es = slices.Clone(es[:maxErrors+1])
	}
	return es
}
