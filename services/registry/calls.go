package registry

import (
	"iter"

	"github.com/comity/comity/internal/query"
	"github.com/comity/comity/pkg/term"
	"github.com/comity/comity/pkg/wire"
)

// answerCall answers a message that an agent's law forwarded to sage. The
// answer goes to the call's true origin, whoever the law named as its sender.
func (r *Registry) answerCall(from wire.Place, call *wire.Envelope) error {
	request, err := term.ParseBuilt(call.Text)
	if err != nil {
		return err
	}
	call.From, call.Text, call.Topic = "", query.Answer(r, request).String(), wire.Sage
	r.tx.Post(from, wire.KindReply, &wire.Reply{Call: *call})
	return nil
}

// NodeNames implements [query.Directory].
func (r *Registry) NodeNames() iter.Seq[string] {
	return func(yield func(string) bool) {
		r.nodes.Scan(func(node string, _ int) bool { return yield(node) })
	}
}
