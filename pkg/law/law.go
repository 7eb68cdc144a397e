// Package law loads a law, and rules on events under it: a situation and an
// event go in, and a ruling comes out. The language is described in docs/laws.md.
//
// The package does no I/O, reads no clock and changes no state. Carrying a ruling
// out is its caller's job. It may import pkg/term, internal/logic and
// internal/spelling.
package law

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/comity/comity/internal/logic"
	"github.com/comity/comity/pkg/term"
)

// Law is a loaded law. It is immutable, and may be shared between goroutines.
type Law struct {
	// Name is the law's name, and File is what its errors and rulings cite.
	Name, File string
	// Hash is the law's version: the SHA-256 of Text, in hexadecimal.
	Hash string
	// Text is the law in UTF-8, with no byte-order mark and with LF line ends.
	Text string
	// InitialCS is the control state of an agent that adopts the law.
	InitialCS []term.Term

	program *logic.Program
	rules   [len(events)]ruleSet
	// addresses are those that the text mentions.
	addresses []term.Text
}

// Load reads a law. If it cannot, the error is an [Errors] that cites file.
func Load(file string, text []byte) (*Law, error) { return LoadAs("", file, text) }

// LoadAs is [Load], except that name, unless empty, replaces the law's own.
func LoadAs(name, file string, text []byte) (*Law, error) {
	return load(name, file, text, logic.Fastest)
}

func load(name, file string, text []byte, path logic.Path) (*Law, error) {
	l := &loader{law: &Law{File: file}, path: path, aliases: map[string]term.Term{}}
	if l.decode(text) {
		l.read()
	}
	if name != "" {
		l.setName(start, name)
	}
	if len(l.errors) > 0 {
		return nil, l.sortedErrors()
	}
	sum := sha256.Sum256([]byte(l.law.Text))
	l.law.Hash = hex.EncodeToString(sum[:])
	return l.law, nil
}

// A loader builds a Law.
type loader struct {
	law      *Law
	path     logic.Path
	errors   Errors
	compiler *logic.Compiler
	aliases  map[string]term.Term
}

var (
	start    = term.Pos{Line: 1, Column: 1}
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// decode sets the law's Text.
func (l *loader) decode(raw []byte) bool {
	if len(raw) <= MaxLawSize {
		// UTF-8 passes through unchanged, so that a bad byte can be pointed at.
		var err error
		if raw, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), raw); err != nil {
			l.errorf(start, "cannot decode the text: %v", err)
			return false
		}
	}
	if len(raw) > MaxLawSize {
		l.errorf(start, "the law is larger than the limit of %d KiB", MaxLawSize>>10)
		return false
	}
	text := lineEnds.Replace(strings.TrimLeft(string(raw), "\ufeff"))
	for i, r := range text {
		if r == utf8.RuneError && !strings.HasPrefix(text[i:], string(utf8.RuneError)) {
			at := term.NewReader(text)
			at.Skip(i)
			l.errorf(at.Pos(), "invalid UTF-8 (byte %#x): save the law as UTF-8", text[i])
			return false
		}
	}
	l.law.Text = text
	return true
}
