package registry

import (
	"slices"

	"github.com/comity/comity/internal/spelling"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

const getNodeNames = "getNodeNames"

// answerCall answers a message that an agent's law forwarded to sage. The
// answer goes to the call's true origin, whoever the law named as its sender.
func (r *Registry) answerCall(from wire.Place, call *wire.Envelope) error {
	request, err := term.ParseBuilt(call.Text)
	if err != nil {
		return err
	}
	answer := r.answer(request)
	if term.CheckBuilt(answer) != nil {
		answer = term.New("error", term.Text("tooLarge"), term.New("messageLimit", term.New("bytes", term.Int(term.MaxBuiltSize))))
	}
	call.Text, call.Topic = answer.String(), wire.Sage
	r.tx.Post(from, wire.KindReply, &wire.Reply{Call: *call})
	return nil
}

func (r *Registry) answer(request term.Term) term.Term {
	name, _ := request.(term.Text)
	if name == getNodeNames {
		names := make(term.List, 0, r.nodes.Len())
		r.nodes.Scan(func(node string, _ int) bool {
			names = append(names, term.Text(node))
			return true
		})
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
