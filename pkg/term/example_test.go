package term_test

import (
	"fmt"

	"github.com/comity/comity/pkg/term"
)

func ExampleParse() {
	t, _ := term.Parse(`order("tea", 'alice@local', {size: 2, tags: [hot]}).`)
	fmt.Println(t)
	_, err := term.Parse("ping(1")
	fmt.Println(err)
	// Output:
	// order(tea,'alice@local',{"size":2,"tags":["hot"]})
	// 1:7: expected "," or ")", found the end of the text
}

func ExampleJSON() {
	t, _ := term.ParseJSON([]byte(`["true", 123456789012345678901234567890, 1e2]`))
	data, ok := term.JSON(t)
	fmt.Println(t)
	fmt.Println(string(data), ok)
	// Output:
	// ['true',123456789012345678901234567890,100.0]
	// ["true",123456789012345678901234567890,100.0] true
}

func ExampleMatch() {
	rule, names := term.Pattern(term.MustParse("ping(N) -> pong(N)"))
	sides := rule.(*term.Compound).Args
	binds := make([]term.Term, len(names))
	if term.Match(sides[0], term.New("ping", term.Int(7)), binds) {
		fmt.Println(term.Fill(sides[1], binds))
	}
	// Output: pong(7)
}

func ExampleReader() {
	r := term.NewReader("law(demo)\nsent(X,M,Y) :-\n  not(busy@CS), do(forward).")
	item, _ := r.NextItem()
	clause, _ := r.Next()
	body := clause.Args[1]
	fmt.Println(item.Pos, item.Term)
	fmt.Println(body.Pos, body.Term)
	// Output:
	// 1:1 law(demo)
	// 3:3 not(busy@CS),do(forward)
}

func ExampleBag() {
	var state term.Bag
	state.Insert(&term.Entry{Seq: 1, Term: term.MustParse("owes(alice,3)")})
	state.Insert(&term.Entry{Seq: 2, Term: term.MustParse("owes(bob,5)")})
	binds := make([]term.Term, 1)
	state.Delete(state.First(term.New("owes", term.Text("bob"), term.Slot(0)), binds))
	fmt.Println(binds[0], state.Len())
	// Output: 5 1
}
