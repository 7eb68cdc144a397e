package cli

import (
	"strings"
	"testing"

	"github.com/comity/comity/pkg/term"
)

func TestOutputIsATermOnlyWhenEvidentlyOne(t *testing.T) {
	for _, written := range []string{"42", "true", `"hi"`, `{"a": [1, null]}`, "pong(Hello)", "pong(1).", "[a, f(b)]", `{"a": f(b)}`} {
		if got, err := replyFrom(written+"\n", false); err != nil || !term.Equal(got, term.MustParse(written)) {
			t.Errorf("%q became %v, %v", written, got, err)
		}
	}
	for _, prose := range []string{"Hello", "ok.", "ok", "50% done", "2027-01-02", "007", "well-known", "f(x) + g(y)", "f(x) % really", "[INFO] up", "  two\nlines\n"} {
		if got, err := replyFrom(prose+"\n", false); err != nil || !term.Equal(got, term.Text(prose)) {
			t.Errorf("%q became %v, %v", prose, got, err)
		}
	}
}

func TestOutputThatCannotBeSentIsAFailure(t *testing.T) {
	for name, output := range map[string]string{"binary": "\xff", "too large once escaped": strings.Repeat("a\n", term.MaxSize/2)} {
		if _, err := replyFrom(output, false); err == nil {
			t.Errorf("%s output was accepted", name)
		}
	}
}
