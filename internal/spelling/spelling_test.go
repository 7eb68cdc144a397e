package spelling

import (
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	long := strings.Repeat("a", maxWordBytes+1)
	known := []string{"forward", "deliver", "add", "bob", "rob", "Bob", "x", "imposeObligation", "zoë", long}
	tests := map[string]string{
		"forwrd":          "forward",
		"DELIVER":         "deliver",
		"delievr":         "deliver",
		"dad":             "add",
		"imposObligaton":  "imposeObligation",
		"zoe":             "zoë",
		"bob":             "bob",
		"cob":             "Bob",
		"y":               "",
		"abc":             "",
		"somethingElse":   "",
		"":                "",
		long[1:] + "typo": "",
	}
	for range 2 {
		for word, want := range tests {
			got, ok := Nearest(word, slices.Values(known))
			if got != want || ok != (want != "") {
				t.Errorf("Nearest(%q) = %q, %v; want %q", word, got, ok, want)
			}
		}
		slices.Reverse(known)
	}
}
