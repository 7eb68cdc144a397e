package term

// OpenPattern is [Pattern], but each map in it matches any map that has its keys.
func OpenPattern(t Term) (p Term, names []Var) {
	p, names = Pattern(t)
	return opened(p), names
}

func opened(t Term) Term {
	switch t := t.(type) {
	case *Compound:
		return &Compound{Name: t.Name, Args: mapTerms(t.Args, opened)}
	case List:
		return List(mapTerms(t, opened))
	case Map:
		return OpenMap(mapFields(t, opened))
	}
	return t
}

func mapTerms(terms []Term, change func(Term) Term) []Term {
	changed := make([]Term, len(terms))
	for i, t := range terms {
		changed[i] = change(t)
	}
	return changed
}

func mapFields(fields []Field, change func(Term) Term) []Field {
	changed := make([]Field, len(fields))
	for i, field := range fields {
		changed[i] = Field{Key: field.Key, Value: change(field.Value)}
	}
	return changed
}
