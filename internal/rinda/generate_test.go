//go:build rinda

package rinda

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// literal is one value or pattern, as each side writes it.
type literal struct{ comity, ruby string }

func alike(texts ...string) (literals []literal) {
	for _, text := range texts {
		literals = append(literals, literal{text, text})
	}
	return literals
}

// values has no symbol, for Comity has one text type. Nothing nested holds a
// null, which in a template is a wildcard to Comity and a plain nil to Rinda.
var values = append(alike(
	"0", "0.0", "-0.0", "1", "1.0", "2", "2.5", "3", "3.0", "-1",
	"9007199254740992", "9007199254740992.0", "9007199254740993", "1180591620717411303424",
	`""`, `"a"`, `"ab"`, `"b"`, `"B"`, `"ba"`, `"1"`, `"é"`, `"true"`, `"_"`,
	"true", "false", "[]", "[1]", "[1.0]", `[1,"a"]`, "{}"),
	literal{"null", "nil"},
	literal{`{"k":1}`, `{"k"=>1}`},
	literal{`{"k":1.0}`, `{"k"=>1.0}`},
	literal{`{"k":1,"l":2}`, `{"k"=>1,"l"=>2}`},
	literal{`{"l":2,"k":1}`, `{"l"=>2,"k"=>1}`},
)

var wildcards = []literal{{"_", "nil"}, {"null", "nil"}}

var patterns = []literal{
	{"type(number)", "Numeric"},
	{"type(integer)", "Integer"},
	{"type(float)", "Float"},
	{"type(text)", "String"},
	{"type(boolean)", "->(v) { v == true || v == false }"},
	{"type(null)", "NilClass"},
	{"type(list)", "Array"},
	{"type(map)", "Hash"},
	{`regex("a")`, "/a/"},
	{`regex("^b")`, "/^b/"},
	{`regex("(?i)b$")`, "/b$/i"},
	{`regex("^.$")`, "/^.$/"},
	{`regex("[0-9]|true")`, "/[0-9]|true/"},
	{`regex("")`, "//"},
	{"range(1,3)", "(1..3)"},
	{"range(0.0,2.5)", "(0.0..2.5)"},
	{"range(1,1)", "(1..1)"},
	{"range(2,_)", "(2..)"},
	{"range(_,0)", "(..0)"},
	{"range(9007199254740993,_)", "(9007199254740993..)"},
	{`range("a","b")`, `("a".."b")`},
	{`range("b",_)`, `("b"..)`},
	{`range(_,"a")`, `(.."a")`},
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// row is a tuple or a template. It is a map if it has keys. It is never empty,
// for Rinda takes an empty list and an empty map to match each other.
type row struct {
	keys   []string
	fields []literal
}

func randomTuple(random *rand.Rand) (r row) {
	size := 1 + random.IntN(3)
	for range size {
		r.fields = append(r.fields, pick(random, values))
	}
	if random.IntN(3) == 0 {
		for _, i := range random.Perm(3)[:size] {
			r.keys = append(r.keys, []string{"x", "y", "z"}[i])
		}
	}
	return r
}

// blur makes a template that is likely to match a tuple, or to miss it narrowly.
func blur(random *rand.Rand, tuple row) (template row) {
	order := random.Perm(len(tuple.fields))
	for i := range tuple.fields {
		if tuple.keys != nil {
			i = order[i]
			template.keys = append(template.keys, tuple.keys[i])
		}
		kept := tuple.fields[i : i+1]
		source := pick(random, [][]literal{kept, kept, wildcards, wildcards, wildcards, patterns, patterns, values})
		template.fields = append(template.fields, pick(random, source))
	}
	return template
}

func (r row) literal() literal {
	var comity, ruby []string
	for i, field := range r.fields {
		if r.keys != nil {
			field = literal{fmt.Sprintf("%q: %s", r.keys[i], field.comity), fmt.Sprintf("%q => %s", r.keys[i], field.ruby)}
		}
		comity, ruby = append(comity, field.comity), append(ruby, field.ruby)
	}
	brackets := "[%s]"
	if r.keys != nil {
		brackets = "{%s}"
	}
	return literal{fmt.Sprintf(brackets, strings.Join(comity, ", ")), fmt.Sprintf(brackets, strings.Join(ruby, ", "))}
}
