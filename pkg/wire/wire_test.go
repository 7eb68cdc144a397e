package wire

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tinylib/msgp/msgp"
)

func TestAddresses(t *testing.T) {
	for address, want := range map[string]error{
		"alice@local": nil, "a.b-c_d@hq.example.org": nil, "zoë@köln": nil, "智@节点": nil, "sage@local": nil,
		"alice": ErrBadRequest, "@local": ErrBadRequest, "alice@": ErrBadRequest, "a@b@c": ErrBadRequest,
		"a b@c": ErrBadRequest, "a@*": ErrBadRequest, "a@>": ErrBadRequest, "a\n@c": ErrBadRequest, "\xff@c": ErrBadRequest,
		"zoe\u0308@c": ErrBadRequest, "sage": ErrBadRequest, "a@sage": ErrBadRequest, "a@space": ErrBadRequest, "a@workspace": ErrBadRequest,
		strings.Repeat("a", MaxNameSize) + "@c": nil, strings.Repeat("a", MaxNameSize+1) + "@c": ErrLimit,
	} {
		if err := CheckAgentAddress(address); !errors.Is(err, want) {
			t.Errorf("%q gave %v, want %v", address, err, want)
		}
	}
	if Normalize("zoe\u0308@c") != "zoë@c" {
		t.Error("an accent typed apart is another name")
	}
}

// The placement is part of the stored format.
func TestPlacementIsFixedAndEven(t *testing.T) {
	if got := fmt.Sprint(ControllerPlace("local", 8), ControllerPlace("hq", 8), ControllerPlace("x", 4)); got != "controller-3 controller-0 controller-3" {
		t.Errorf("the places are %s", got)
	}
	var counts [4]int
	for i := range 1000 {
		counts[ControllerPlace(fmt.Sprint("node", i), 4).Index]++
	}
	for _, count := range counts {
		if count < 200 {
			t.Errorf("1,000 nodes are spread as %v", counts)
		}
	}
}

func TestOnlyPlainSessionsGetAnswers(t *testing.T) {
	for session, want := range map[string]bool{"Abc123": true, "*": false, ">": false, "a.b": false, "": false, "é": false} {
		if _, _, ok := ParseInSubject(InSubject("token", "controller-0", session)); ok != want {
			t.Errorf("the session %q gave %v", session, ok)
		}
	}
}

func FuzzParseID(f *testing.F) {
	f.Add("3-42-1")
	f.Add("0-0-0")
	f.Fuzz(func(t *testing.T, text string) {
		id, err := ParseID(text)
		if err != nil {
			return
		}
		if again, err := ParseID(id.String()); err != nil || again != id || id.IsZero() {
			t.Errorf("%q reads as %v, and that as %v, %v", text, id, again, err)
		}
	})
}

type body interface {
	msgp.Marshaler
	msgp.Unmarshaler
}

// FuzzFrame decodes what a client may send. Whatever decodes must survive being sent on.
func FuzzFrame(f *testing.F) {
	items := AppendItem(nil, KindSend, 1, &Send{From: "a@b", To: "c@d", Text: "ping(1)", ReplyTo: ID{Commit: 1}})
	items = AppendItem(items, KindCreateToken, 2, &Token{ID: "t", Laws: []string{"open"}})
	f.Add(Append(nil, &Frame{Seq: 1, Items: items}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var frame Frame
		if _, err := frame.UnmarshalMsg(data); err != nil {
			return
		}
		for items := frame.Items; len(items) > 0; {
			item, rest, err := NextItem(items)
			if err != nil {
				return
			}
			items = rest
			for _, request := range []body{&Send{}, &Ack{}, &Adopt{}, &Attach{}, &Detach{}, &Fetch{}, &Inspect{}, &Law{}, &Token{}, &Name{}} {
				if item.Decode(request) != nil {
					continue
				}
				written := Append(nil, request)
				if err := (Item{Body: written}).Decode(request); err != nil || !bytes.Equal(Append(nil, request), written) {
					t.Errorf("a %T changed when it was sent on: %v", request, err)
				}
			}
		}
	})
}
