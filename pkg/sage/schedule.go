package sage

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/comity/comity/internal/spelling"
	"github.com/comity/comity/pkg/term"
)

// Mode says when a behaviour's action runs.
type Mode string

// The modes. In each of them a message hook gets its messages.
const (
	// Once, the default, runs the action one time. The behaviour then finishes
	// or, if it has a message hook, goes on listening.
	Once Mode = "once"
	// Continuous runs it again as soon as the waiting mail has had its turn.
	Continuous Mode = "continuous"
	// Periodic runs it at the start and then every period. Missed runs are not made up.
	Periodic Mode = "periodic"
	// Delayed is Once, after a delay.
	Delayed Mode = "delayed"
	// OnMessage never runs it.
	OnMessage Mode = "onMessage"
)

var modes = []string{string(Once), string(Continuous), string(Periodic), string(Delayed), string(OnMessage)}

// Schedule says when a behaviour's hooks run. The options mode, period, delay
// and topics set its fields.
type Schedule struct {
	Mode Mode
	// Period is for the mode Periodic.
	Period time.Duration
	// Delay comes before the first action, in any mode.
	Delay time.Duration
	// Topics are those of the messages that it wants, where "" is no topic. With
	// none it wants every message.
	Topics []string
}

// CheckOption reports whether an option has a value that a node can read. Only
// those of the [Schedule] and start, a boolean, are the node's: any other is
// the behaviour's own, and passes.
func CheckOption(name string, value term.Term) error {
	return new(Schedule).set(name, value)
}

func (s *Schedule) set(name string, value term.Term) (err error) {
	switch name {
	case "mode":
		text, _ := value.(term.Text)
		if s.Mode = Mode(text); !slices.Contains(modes, string(text)) {
			err = fmt.Errorf("it is not one of %v%s", modes, spelling.Hint(string(text), slices.Values(modes)))
		}
	case "period":
		s.Period, err = duration(value)
	case "delay":
		s.Delay, err = duration(value)
	case "topics":
		s.Topics, err = texts(value)
	case "start":
		if _, ok := value.(term.Bool); !ok {
			err = errors.New("write true or false")
		}
	}
	if err != nil {
		return fmt.Errorf("the option %s is %.60s: %w", name, value, err)
	}
	return nil
}

// with lays options over the schedule, and checks the outcome.
func (s Schedule) with(options term.Map) (Schedule, error) {
	for _, option := range options {
		if err := s.set(option.Key, option.Value); err != nil {
			return s, err
		}
	}
	_, givenPeriod := options.Get("period")
	switch {
	case s.Mode != "" && !slices.Contains(modes, string(s.Mode)):
		return s, fmt.Errorf("the mode %q is not one of %v", s.Mode, modes)
	case s.Mode == Periodic && s.Period <= 0:
		return s, errors.New("the mode periodic needs a period")
	case s.Mode == Delayed && s.Delay <= 0:
		return s, errors.New("the mode delayed needs a delay")
	case s.Mode != Periodic && givenPeriod:
		return s, errors.New("a period is only for the mode periodic")
	}
	return s, nil
}

func duration(value term.Term) (time.Duration, error) {
	text, _ := value.(term.Text)
	parsed, err := time.ParseDuration(string(text))
	if err != nil || parsed < 0 {
		return 0, errors.New(`write a time with its unit, such as "500ms" or "2m"`)
	}
	return parsed, nil
}

func texts(value term.Term) ([]string, error) {
	list, isList := value.(term.List)
	if !isList {
		list = term.List{value}
	}
	all := make([]string, len(list))
	for i, element := range list {
		text, ok := element.(term.Text)
		if !ok {
			return nil, fmt.Errorf("%.60s is not text", element)
		}
		all[i] = string(text)
	}
	return all, nil
}
