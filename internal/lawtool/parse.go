package lawtool

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/comity/comity/internal/spelling"
	"github.com/comity/comity/pkg/term"
)

// arrow comes before the way that an action must end.
const arrow = "=>"

var (
	// A line starts with one of these, or with an agent's name and a verb.
	openers = []string{"law", "scenario", "agent", "wait", "void", "retry"}
	verbs   = []string{
		"sends", "gets", "misses", "discards", "attaches", "disconnects", "reconnects",
		"state", "obligations", "parked", "repertoire", "is",
	}

	startOfFile = term.Pos{Line: 1, Column: 1}
	lineEnds    = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// A parser builds a script.
type parser struct {
	scanner
	script script
	// current is nil in the setup.
	current *scenario
	// shared are the agents of the setup, and known those of the scenario too.
	shared, known map[string]bool
	names         map[string]bool
}

// parse reads a scenario file. Its error is a [law.Errors].
func parse(file string, raw []byte) (*script, error) {
	p := &parser{scanner: scanner{file: file, end: -1}, script: script{file: file}, known: map[string]bool{}, names: map[string]bool{}}
	if p.decode(raw) {
		for p.nextLine() {
			p.statement()
		}
	}
	if len(p.errors) == 0 {
		p.finish()
	}
	if len(p.errors) > 0 {
		return nil, p.errors
	}
	return &p.script, nil
}

func (p *parser) decode(raw []byte) bool {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	switch {
	case max(len(raw), len(text)) > MaxFileSize:
		p.report(startOfFile, "the file is larger than the limit of %d MiB", MaxFileSize>>20)
		return false
	case err != nil:
		p.report(startOfFile, "cannot decode the text: %v", err)
		return false
	}
	p.text = lineEnds.Replace(strings.TrimLeft(string(text), "\ufeff"))
	p.cursor = term.NewReader(p.text)
	return p.checkUTF8()
}

func (p *parser) statement() {
	pos := p.pos(p.at)
	switch {
	case p.accept("law"):
		p.law()
	case p.accept("scenario"):
		p.scenario(pos)
	case p.accept("agent"):
		for _, j := range p.agents() {
			p.add(pos, j)
		}
	case p.accept("wait"):
		p.add(pos, p.wait())
	case p.accept("void"):
		p.add(pos, p.void())
	case p.accept("retry"):
		p.add(pos, &retry{p.agent()})
	default:
		p.add(pos, p.sentence())
	}
	if p.more() {
		p.failf("expected the end of the line, found %.40q", p.word(""))
	}
}

func (p *parser) add(pos term.Pos, s step) {
	if p.current == nil {
		p.script.setup = append(p.script.setup, line{pos.Line, s})
	} else {
		p.current.lines = append(p.current.lines, line{pos.Line, s})
	}
}

func (p *parser) law() {
	if p.current != nil {
		p.failf("name the laws before the first scenario")
	}
	l := lawLine{source: p.phrase("a law's file, or a stock law's name")}
	l.pos = p.pos(p.token)
	p.options(func(string) { l.name = p.phrase("a name for the law") }, "as")
	p.script.laws = append(p.script.laws, l)
}

func (p *parser) scenario(pos term.Pos) {
	if p.current == nil {
		p.shared = p.known
	}
	// A % starts a comment only after a blank, so that a name can say "50%".
	name, _, _ := strings.Cut(strings.ReplaceAll(p.text[p.at:p.end], "\t", " "), " %")
	name = strings.Join(strings.Fields(name), " ")
	switch {
	case name == "":
		p.failf("the scenario needs a name")
	case p.names[name]:
		p.failf("there is already a scenario %.80q", name)
	}
	p.at, p.names[name], p.known = p.end, true, map[string]bool{}
	p.current = &scenario{pos: pos, name: name}
	p.script.scenarios = append(p.script.scenarios, p.current)
}

// finish refuses a file that could pass without having tested anything.
func (p *parser) finish() {
	s := &p.script
	if len(s.scenarios) == 0 {
		name := strings.TrimSuffix(filepath.Base(s.file), Extension)
		s.scenarios, s.setup = []*scenario{{pos: startOfFile, name: name, lines: s.setup}}, nil
	}
	for _, sc := range s.scenarios {
		if len(sc.lines) == 0 {
			p.report(sc.pos, "the scenario has no steps")
		} else if !slices.ContainsFunc(sc.lines, isExpectation) {
			p.report(sc.pos, `the scenario expects nothing: add a line such as "bob gets hello"`)
		}
	}
}

func isExpectation(l line) bool {
	switch s := l.step.(type) {
	case action:
		return s.expects()
	case *discard:
		return false
	}
	return true
}

// agent takes the name of an agent that an earlier line has introduced.
func (p *parser) agent() string {
	address := p.address()
	if !p.known[address] && !p.shared[address] {
		var names []string
		for _, other := range slices.Concat(slices.Collect(maps.Keys(p.known)), slices.Collect(maps.Keys(p.shared))) {
			names = append(names, short(other))
		}
		hint := spelling.Hint(short(address), slices.Values(names))
		if hint == "" {
			hint = `; add the line "agent ` + short(address) + `"`
		}
		p.failf("there is no agent %s%s", short(address), hint)
	}
	return address
}

// sentence reads a line that should start with an agent's name and a verb.
func (p *parser) sentence() step {
	start := p.at
	first := p.word("")
	second := p.peek()
	if address := addressOf(first); !p.known[address] && !p.shared[address] {
		hint := spelling.Hint(first, slices.Values(openers))
		_, nearVerb := spelling.Nearest(second, slices.Values(verbs))
		switch {
		case strings.HasPrefix(first, "#") || strings.HasPrefix(first, "/"):
			p.failf("a comment starts with %%")
		case slices.Contains(verbs, second):
		case hint != "":
			p.failf("unknown keyword %.40q%s", first, hint)
		case !nearVerb:
			p.failf("expected an agent's name, %s, found %.40q", anyOf(openers), first)
		}
	}
	p.at = start
	return p.predicate(p.agent())
}
