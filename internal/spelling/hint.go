package spelling

import (
	"fmt"
	"iter"
)

// Hint returns the end of an error message that suggests the nearest known
// name, or nothing if none is near.
func Hint(word string, known iter.Seq[string]) string {
	if nearest, ok := Nearest(word, known); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}
