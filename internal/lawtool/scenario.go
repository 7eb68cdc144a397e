// Package lawtool tests laws without a server. It reads scenario files, which
// docs/scenarios.md describes, and plays them in a [world.World].
//
// It reads files, and does no other I/O. It may import pkg/term, pkg/law,
// pkg/wire, laws, internal/agent, internal/spelling and its own package world.
package lawtool

import (
	"fmt"

	"github.com/comity/comity/pkg/term"
)

// Extension ends the name of a scenario file.
const Extension = ".scenario"

// MaxFileSize is the limit on a scenario file, in bytes.
const MaxFileSize = 1 << 20

// A script is one scenario file.
type script struct {
	file string
	// laws has the main law first.
	laws []lawLine
	// joins are all the agent lines, whose laws are looked up after loading.
	joins []*join
	// setup is played at the start of each scenario.
	setup     []line
	scenarios []*scenario
}

// A lawLine names a law's file or a stock law, and perhaps renames it.
type lawLine struct {
	pos          term.Pos
	source, name string
}

// A scenario is played in a world of its own.
type scenario struct {
	pos   term.Pos
	name  string
	lines []line
}

// A line is a step, and where it was written.
type line struct {
	number int
	step   step
}

// A step is an action or an expectation.
type step interface {
	// play returns nil if all is as the step says.
	play(p *player) *Failure
}

// An action is a step that can raise events.
type action interface {
	step
	// expects reports whether it also says how it must end.
	expects() bool
}

// Result is how one scenario ended.
type Result struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Name string `json:"scenario"`
	// Failure is nil if the scenario passed.
	Failure *Failure `json:"failure,omitempty"`
}

// String returns one line for a pass, and several for a failure.
func (r Result) String() string {
	f := r.Failure
	if f == nil {
		return fmt.Sprintf("%s:%d: ok: %s", r.File, r.Line, r.Name)
	}
	text := fmt.Sprintf("%s:%d: FAIL: %s\n    expected: %s\n    actual:   %s", r.File, f.Line, r.Name, f.Expected, f.Actual)
	if f.Note != "" {
		text += "\n    note:     " + f.Note
	}
	return text
}

// Failure is the first thing that was not as a scenario said.
type Failure struct {
	Line     int    `json:"line"`
	Expected string `json:"expected"`
	Actual   string `json:"actual"`
	// Note is a likely cause or a remedy, if one is known.
	Note string `json:"note,omitempty"`
}
