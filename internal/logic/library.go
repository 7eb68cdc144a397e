package logic

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/comity/comity/pkg/term"
)

//go:embed library.pl
var libraryText string

// library returns the predicates that are written in Prolog. Every program
// shares them.
var library = sync.OnceValue(func() *Program {
	var clauses []Clause
	for r := term.NewReader(libraryText); ; {
		n, err := r.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			panic(fmt.Errorf("library.pl:%w", err))
		}
		clauses = append(clauses, ClauseOf(n))
	}
	c := newCompiler(Dialect{}, nil, func(pos term.Pos, msg string) { panic(fmt.Errorf("library.pl:%s: %s", pos, msg)) })
	c.Define(clauses)
	return c.Program()
})
