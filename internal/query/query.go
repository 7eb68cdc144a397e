// Package query answers the calls that agents make to sage. The registry and
// the law tools both use it, so a call has the same answer under test as in
// service.
//
// It does no I/O. It may import pkg/term and internal/spelling.
package query

import (
	"iter"
	"slices"

	"github.com/comity/comity/internal/spelling"
	"github.com/comity/comity/pkg/term"
)

const getNodeNames = "getNodeNames"

// Directory is what the calls can ask about.
type Directory interface {
	// NodeNames returns the nodes that have an agent, in order.
	NodeNames() iter.Seq[string]
}

// Answer returns ok(Request,Result) or error(Request,Why), within the limits
// on a built term.
func Answer(d Directory, request term.Term) term.Term {
	answer := lookUp(d, request)
	if term.CheckBuilt(answer) != nil {
		return term.New("error", term.Text("tooLarge"), term.New("messageLimit", term.New("bytes", term.Int(term.MaxBuiltSize))))
	}
	return answer
}

func lookUp(d Directory, request term.Term) term.Term {
	name, _ := request.(term.Text)
	if name == getNodeNames {
		names := term.List{}
		for node := range d.NodeNames() {
			names = append(names, term.Text(node))
		}
		return term.New("ok", request, names)
	}
	if compound, ok := request.(*term.Compound); ok {
		name = term.Text(compound.Name)
	}
	if nearest, ok := spelling.Nearest(string(name), slices.Values([]string{getNodeNames})); ok {
		return term.New("error", request, term.New("unknownQuery", term.New("nearest", term.Text(nearest))))
	}
	return term.New("error", request, term.Text("unknownQuery"))
}
