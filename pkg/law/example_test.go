package law_test

import (
	"fmt"

	"github.com/comity/comity/pkg/law"
	"github.com/comity/comity/pkg/term"
)

func Example() {
	l, err := law.Load("budget.law", []byte(`law(budget)
initialCS([budget(200)])

sent(_, {"amount":A}, _) :- budget(B)@CS, A > 0, A =< B, do(decr(budget, A)), do(forward).
sent(_, _, _) :- do(refuse(overBudget)).
`))
	if err != nil {
		fmt.Println(err)
		return
	}
	s := &law.Situation{Self: term.Text("alice@local"), CS: &term.Bag{}}
	s.CS.Insert(&term.Entry{Seq: 1, Term: l.InitialCS[0]})

	judge := l.NewJudge()
	for _, message := range []string{`{"order":7,"amount":150}`, `{"order":8,"amount":250}`} {
		r := judge.Rule(s, &law.Event{Kind: law.Sent, Args: [3]term.Term{s.Self, term.MustParse(message), term.Text("bank@local")}})
		fmt.Println("line", r.Line, "refused:", r.Ops[0].Kind == law.Refuse)
	}
	repertoire, _ := judge.Repertoire(s)
	fmt.Println(repertoire)
	// Output:
	// line 4 refused: false
	// line 5 refused: true
	// [send({"amount":_},anyone)]
}
