package registry

import (
	"iter"
	"strings"

	"github.com/tidwall/btree"
	"github.com/tinylib/msgp/msgp"

	"github.com/comity/comity/internal/spelling"
	"github.com/comity/comity/pkg/wire"
)

// nodeEnd sorts before every character of a name, so that a node's agents are together.
const nodeEnd = " "

// memberKey orders agents by node and then by name.
func memberKey(address string) string {
	name, node, _ := strings.Cut(address, "@")
	return node + nodeEnd + name
}

func addressOf(key string) string {
	node, name, _ := strings.Cut(key, nodeEnd)
	return name + "@" + node
}

func (r *Registry) addMember(key, lawName string) {
	if version, ok := r.laws.Get(lawName); ok {
		lawName = version.Name // one copy for all its members
	}
	r.members.Set(key, lawName)
	r.countOnNode(key, 1)
}

func (r *Registry) countOnNode(key string, change int) {
	node, _, _ := strings.Cut(key, nodeEnd)
	if count, _ := r.nodes.Get(node); count+change > 0 {
		r.nodes.Set(node, count+change)
	} else {
		r.nodes.Delete(node)
	}
}

func (r *Registry) updateMember(member *wire.Member) error {
	key := memberKey(member.Address)
	record := append([]byte{memberRecords}, key...)
	if member.Left {
		r.members.Delete(key)
		r.countOnNode(key, -1)
		r.tx.Delete(record)
	} else {
		r.addMember(key, member.Law)
		r.tx.PutBytes(record, []byte(member.Law))
	}
	return nil
}

// listMembers lists the agents that the token covers.
func (r *Registry) listMembers(token *wire.Token, after string) (msgp.Marshaler, error) {
	var page wire.Members
	prefix := ""
	if !token.IsOperator() {
		prefix = wire.Node(token.Scope()) + nodeEnd
	}
	r.members.Ascend(max(prefix, memberKey(after)), func(key, lawName string) bool {
		if address := addressOf(key); address != after && token.CoversAddress(address) && token.CoversLaw(lawName) {
			page.Members = append(page.Members, wire.Member{Address: address, Law: lawName})
		}
		return strings.HasPrefix(key, prefix) && len(page.Members) < pageLength
	})
	return &page, nil
}

// relay passes an outcome on to its origin, with the nearest name if its
// address was unknown.
func (r *Registry) relay(outcome *wire.Outcome) error {
	if m := outcome.Bounced; m != nil && outcome.Receipt.Status == wire.Failed {
		if _, known := r.members.Get(memberKey(m.To)); !known {
			outcome.Receipt.Nearest = r.nearest(m.To, m.Law)
		}
	}
	outcome.Relayed = true
	r.tx.Post(r.controllerOf(outcome.Origin.Address), wire.KindOutcome, outcome)
	return nil
}

// nearest returns the address in a community that is most like an unknown one.
// It tries the names on the likeliest node, and then the same name on other nodes.
func (r *Registry) nearest(address, lawName string) string {
	name, node, _ := strings.Cut(address, "@")
	isMember := func(key string) bool {
		theirs, _ := r.members.Get(key)
		return theirs == lawName
	}
	likeliest, _ := spelling.Nearest(node, keysAround(&r.nodes, node))
	prefix := likeliest + nodeEnd
	similar, ok := spelling.Nearest(name, func(yield func(string) bool) {
		for key, theirs := range around(&r.members, prefix+name) {
			if other, onNode := strings.CutPrefix(key, prefix); onNode && theirs == lawName && !yield(other) {
				return
			}
		}
	})
	if ok {
		return similar + "@" + likeliest
	}
	for other := range around(&r.nodes, node) {
		if isMember(other + nodeEnd + name) {
			return name + "@" + other
		}
	}
	return ""
}

// neighbours bounds the search for a near name, on each side of the unknown one.
const neighbours = 200

func around[V any](entries *btree.Map[string, V], pivot string) iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		wanted := true
		for _, walk := range []func(string, func(string, V) bool){entries.Ascend, entries.Descend} {
			left := neighbours
			walk(pivot, func(key string, value V) bool {
				left--
				wanted = wanted && yield(key, value)
				return wanted && left > 0
			})
		}
	}
}

func keysAround[V any](entries *btree.Map[string, V], pivot string) iter.Seq[string] {
	return func(yield func(string) bool) {
		around(entries, pivot)(func(key string, _ V) bool { return yield(key) })
	}
}
