package law

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualsExample(t *testing.T) {
	manual, err := os.ReadFile("../../docs/laws.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(manual), "```prolog\n")
	text, _, _ = strings.Cut(text, "```")
	const pay = `sent('a@n',{"amount":150},'bank@hq')`
	checkRulings(t, []ruleCase{
		{"joining", text, "", "adopted(par([]),cert([]))", "impose(refill,86400000)"},
		{"within the budget", text, "budget(150)", pay, `incr(budget,-150) forward('a@n',{"amount":150},'bank@hq')`},
		{"over it", text, "budget(149)", pay, "refuse(overBudget)"},
		{"to another", text, "budget(0)", "m", forwarded},
	})
	checkRepertoires(t, []repertoireCase{
		{"repertoire", text, "budget(1)", `send(_,anyoneBut(['bank@hq'])),send({"amount":_},'bank@hq')`},
	})
}
