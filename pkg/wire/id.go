package wire

import (
	"strconv"
	"strings"
)

//go:generate msgp -io=false -tests=false
//msgp:tuple ID

// ID identifies a message or an event, and locates the commit that recorded it.
// The zero ID means none.
type ID struct {
	Commit    uint64
	Index     uint32
	Partition uint16
}

// IsZero reports whether the id is unset.
func (id ID) IsZero() bool { return id.Commit == 0 }

// String returns partition-commit-index, or nothing for the zero ID.
func (id ID) String() string {
	if id.IsZero() {
		return ""
	}
	text := strconv.AppendUint(make([]byte, 0, 40), uint64(id.Partition), 10)
	text = strconv.AppendUint(append(text, '-'), id.Commit, 10)
	return string(strconv.AppendUint(append(text, '-'), uint64(id.Index), 10))
}

// MarshalText returns what [ID.String] does.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// ParseID reads what [ID.String] writes.
func ParseID(text string) (ID, error) {
	first, rest, _ := strings.Cut(text, "-")
	second, third, _ := strings.Cut(rest, "-")
	partition, errPartition := strconv.ParseUint(first, 10, 16)
	commit, errCommit := strconv.ParseUint(second, 10, 64)
	index, errIndex := strconv.ParseUint(third, 10, 32)
	if errPartition != nil || errCommit != nil || errIndex != nil || commit == 0 {
		return ID{}, ErrBadRequest.Withf("%.60q is not a message id: one looks like 0-42-1", text)
	}
	return ID{Commit: commit, Index: uint32(index), Partition: uint16(partition)}, nil
}
