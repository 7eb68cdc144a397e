package law

import (
	"strings"

	"github.com/comity/comity/pkg/term"
)

// addressOf returns t as text, given text or the compound agent@node.
func addressOf(t term.Term) (term.Term, bool) {
	switch c := t.(type) {
	case term.Text:
		return t, true
	case *term.Compound:
		if c.Name == "@" && len(c.Args) == 2 {
			agent, isAgent := c.Args[0].(term.Text)
			node, isNode := c.Args[1].(term.Text)
			if isAgent && isNode && len(agent)+len(node) < maxAddressSize {
				return agent + "@" + node, true
			}
		}
	}
	return nil, false
}

// maxAddressSize is far above any address, and keeps prose from passing for one.
const maxAddressSize = 1024

// An addressSet collects the terms that look like addresses, in order.
type addressSet struct {
	list []term.Text
	seen map[term.Text]bool
}

func (s *addressSet) note(t term.Term) {
	t, _ = addressOf(t)
	text, _ := t.(term.Text)
	if len(text) > maxAddressSize || s.seen[text] || strings.ContainsAny(string(text), " \n") {
		return
	}
	if agent, node, _ := strings.Cut(string(text), "@"); text == "sage" || agent != "" && node != "" {
		if s.seen == nil {
			s.seen = map[term.Text]bool{}
		}
		s.list, s.seen[text] = append(s.list, text), true
	}
}
