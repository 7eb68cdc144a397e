package registry

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tinylib/msgp/msgp"

	"github.com/comity/comity/internal/partition"
	"github.com/comity/comity/internal/spelling"
	"github.com/comity/comity/pkg/law"
	"github.com/comity/comity/pkg/wire"
)

const maxFileName = 255

// Version loads a law as it would be put, and returns it with its name and hash.
func Version(name, file string, source []byte) (wire.Law, error) {
	if file == "" || len(file) > maxFileName || !utf8.ValidString(file) || strings.ContainsFunc(file, unicode.IsControl) {
		return wire.Law{}, wire.ErrBadRequest.Withf("a law needs a file name of at most %d bytes, for receipts to cite", maxFileName)
	}
	loaded, err := law.LoadAs(name, file, source)
	if err != nil {
		return wire.Law{}, wire.ErrBadLaw.Withf("%.100000s", err.Error())
	}
	return wire.Law{Name: loaded.Name, File: file, Source: source, Hash: loaded.Hash}, nil
}

// putLaw answers once every controller has stored the law.
func (r *Registry) putLaw(q request) error {
	var put wire.Law
	if err := q.Decode(&put); err != nil {
		return err
	}
	version, err := Version(put.Name, put.File, put.Source)
	if err != nil {
		return err
	}
	current, ok := r.laws.Get(version.Name)
	if !ok || current.Hash != version.Hash || current.File != version.File {
		current = &version
		r.publishLaw(current)
	}
	echo := held(q, new(withoutSource(current)))
	echo.Everywhere = true
	r.visitControllers(0, echo)
	return nil
}

// publishLaw keeps a new version beside the old ones, which the record names.
func (r *Registry) publishLaw(version *wire.Law) {
	version.Serial, version.PutMs = r.tx.Serial(), r.tx.Now()
	r.laws.Set(version.Name, version)
	r.tx.Put(partition.AppendNumber([]byte{lawRecords}, version.Serial), version)
	for index := range r.config.Partitions {
		r.tx.Post(wire.ControllerAt(index), wire.KindLaw, version)
	}
}

func withoutSource(version *wire.Law) wire.Law {
	summary := *version
	summary.Source = nil
	return summary
}

func (r *Registry) findLaw(name string) (*wire.Law, error) {
	version, ok := r.laws.Get(name)
	if !ok {
		return nil, wire.ErrUnknownLaw.Withf("there is no law %.130q%s", name, spelling.Hint(name, slices.Values(r.laws.Keys())))
	}
	return version, nil
}

func (r *Registry) getLaw(token *wire.Token, name string) (msgp.Marshaler, error) {
	if err := token.MustAllow(name); err != nil {
		return nil, err
	}
	return r.findLaw(name)
}

func (r *Registry) listLaws(token *wire.Token, after string) (msgp.Marshaler, error) {
	var page wire.Laws
	r.laws.Ascend(after, func(name string, version *wire.Law) bool {
		if name != after && token.CoversLaw(name) {
			page.Laws = append(page.Laws, withoutSource(version))
		}
		return len(page.Laws) < pageLength
	})
	return &page, nil
}
