package term

// fewFields is the most keys for which a scan beats building a hash table.
const fewFields = 24

// Get returns the value of key, and whether m has it. It scans the map.
func (m Map) Get(key string) (Term, bool) {
	for i := range m {
		if m[i].Key == key {
			return m[i].Value, true
		}
	}
	return nil, false
}

// everyField reports whether m has each key of want, with a value that agree
// accepts. It takes linear time whatever the order of the keys.
func everyField(want []Field, m Map, agree func(want, got Term) bool) bool {
	if len(want) > len(m) {
		return false
	}
	for len(want) > 0 && want[0].Key == m[0].Key {
		if !agree(want[0].Value, m[0].Value) {
			return false
		}
		want, m = want[1:], m[1:]
	}
	if len(want) <= fewFields {
		for _, f := range want {
			if got, ok := m.Get(f.Key); !ok || !agree(f.Value, got) {
				return false
			}
		}
		return true
	}
	values := make(map[string]Term, len(m))
	for _, f := range m {
		values[f.Key] = f.Value
	}
	for _, f := range want {
		if got, ok := values[f.Key]; !ok || !agree(f.Value, got) {
			return false
		}
	}
	return true
}

// A keySet finds repeated keys in a map as it grows.
type keySet struct {
	keys map[string]struct{} // nil while the map is small enough to scan
}

// repeats reports whether key is in earlier, which must hold exactly the keys
// of the calls before this one.
func (s *keySet) repeats(earlier Map, key string) bool {
	if len(earlier) <= fewFields {
		_, found := earlier.Get(key)
		return found
	}
	if s.keys == nil {
		s.keys = make(map[string]struct{}, 2*len(earlier))
		for _, f := range earlier {
			s.keys[f.Key] = struct{}{}
		}
	}
	s.keys[key] = struct{}{}
	return len(s.keys) == len(earlier)
}
