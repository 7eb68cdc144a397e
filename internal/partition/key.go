package partition

import "math/bits"

// libraryPrefix starts the keys of the library's own records. A service's keys
// start with any other byte.
const libraryPrefix = 0

// AppendNumber appends n to a key, so that keys sort by it.
func AppendNumber(key []byte, n uint64) []byte {
	width := (bits.Len64(n) + 7) / 8
	key = append(key, byte(width))
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		key = append(key, byte(n>>shift))
	}
	return key
}

// CutNumber reads what [AppendNumber] wrote at the start of key.
func CutNumber(key string) (n uint64, rest string) {
	if key == "" {
		return 0, ""
	}
	end := min(1+int(key[0]), len(key))
	for i := 1; i < end; i++ {
		n = n<<8 | uint64(key[i])
	}
	return n, key[end:]
}
