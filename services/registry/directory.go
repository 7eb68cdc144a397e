package registry

import (
	"slices"
	"sort"
	"strconv"

	"github.com/comity/comity/internal/partition"
	"github.com/comity/comity/internal/query"
	"github.com/comity/comity/pkg/term"
)

// Limits on what one agent offers.
const (
	maxOffers    = 64
	maxOfferSize = 4 << 10
)

// An offer is the term offer(Service,Address,Law), in the bag of all offers and
// in its agent's list.

func offerKey(entry *term.Entry) []byte {
	return partition.AppendNumber([]byte{offerRecords}, entry.Seq)
}

func partsOf(offer *term.Entry) (service term.Term, address string) {
	args := offer.Term.(*term.Compound).Args
	return args[0], string(args[1].(term.Text))
}

func (r *Registry) keepOffer(seq uint64, text string) (*term.Entry, error) {
	offer, err := term.ParseBuilt(text)
	if err != nil {
		return nil, err
	}
	entry := &term.Entry{Seq: seq, Size: len(text), Term: offer}
	_, address := partsOf(entry)
	r.offers.Insert(entry)
	r.offersBy[address] = append(r.offersBy[address], entry)
	r.grow(address, int64(entry.Size))
	return entry, nil
}

func (r *Registry) offer(a *asking) query.Result {
	offer, own := term.New("offer", a.Subject, term.Text(a.address), term.Text(a.law)), r.offersBy[a.address]
	text := offer.String()
	switch err := r.roomFor(a.address, int64(len(text))); {
	case slices.ContainsFunc(own, func(entry *term.Entry) bool { return term.Equal(entry.Term, offer) }):
		return query.Result{}
	case len(own) >= maxOffers || len(a.Subject.String()) > maxOfferSize || term.Check(a.Subject) != nil:
		return query.Fail("limit", "an agent may offer 64 services, each of at most 4 KiB and 128 levels")
	case err != nil:
		return query.Fail("limit", err.Error())
	}
	entry, err := r.keepOffer(r.tx.Serial(), text)
	if err != nil {
		return query.Fail("badArguments", err.Error())
	}
	r.tx.PutBytes(offerKey(entry), []byte(text))
	return query.Result{}
}

// withdraw removes an agent's offers that match a pattern with so many slots.
func (r *Registry) withdraw(address string, pattern term.Term, slots int) {
	left := slices.DeleteFunc(r.offersBy[address], func(entry *term.Entry) bool {
		if service, _ := partsOf(entry); !term.Match(pattern, service, make([]term.Term, slots)) {
			return false
		}
		r.offers.Delete(entry)
		r.grow(address, -int64(entry.Size))
		r.tx.Delete(offerKey(entry))
		return true
	})
	if r.offersBy[address] = left; len(left) == 0 {
		delete(r.offersBy, address)
	}
}

// search lists the offers that match, oldest first.
func (r *Registry) search(a *asking) query.Result {
	service, names := term.OpenPattern(a.Subject)
	var community term.Term = term.Any
	if a.law != "" {
		community = term.Text(a.law)
	}
	pattern, binds := term.New("offer", service, term.Any, community), make([]term.Term, len(names))
	candidates := r.offers.Candidates(pattern, binds)
	from, _ := strconv.ParseUint(a.page, 10, 64)

	result, size := query.Result{Data: term.List{}}, 0
	for _, entry := range candidates[sort.Search(len(candidates), func(i int) bool { return candidates[i].Seq >= from }):] {
		if clear(binds); !term.Match(pattern, entry.Term, binds) {
			continue
		}
		if size >= query.PageSize {
			result.Next = strconv.FormatUint(entry.Seq, 10)
			break
		}
		offered, address := partsOf(entry)
		result.Data = append(result.Data, term.Map{{Key: "agent", Value: term.Text(address)}, {Key: "service", Value: offered}})
		size += entry.Size + 20
	}
	return result
}
