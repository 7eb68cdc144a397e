package wire

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
)

// OperatorID is the id of the operator's token, which covers everything.
const OperatorID = "operator"

const tokenPrefix = "comity_"

// NewTokenID returns a random id for a token.
func NewTokenID() string {
	return strings.ToLower(rand.Text()[:12])
}

// NewSecret returns a new token with the given id.
func NewSecret(id string) string {
	return tokenPrefix + id + "_" + rand.Text()
}

// TokenID returns the id in a token. The id is not secret.
func TokenID(secret string) (string, error) {
	rest, prefixed := strings.CutPrefix(secret, tokenPrefix)
	id, _, complete := strings.Cut(rest, "_")
	if !prefixed || !complete || !IsTokenID(id) {
		return "", ErrUnauthorized.Withf("that is not a Comity token: one looks like %sID_SECRET", tokenPrefix)
	}
	return id, nil
}

// IsTokenID reports whether id has the form of a token's id.
func IsTokenID(id string) bool { return isPlainWord(id) }

// Digest returns what is stored in place of a token.
func Digest(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// ExpiresMs returns when the token expires, in Unix milliseconds, or zero.
func (t *Token) ExpiresMs() int64 {
	if t.LifeMs == 0 {
		return 0
	}
	return t.CreatedMs + t.LifeMs
}

// Check reports whether the token, which may be nil, is good at a time in Unix
// milliseconds.
func (t *Token) Check(now int64) error {
	switch {
	case t == nil:
		return ErrUnauthorized
	case t.Revoked:
		return ErrUnauthorized.Withf("token %s is revoked", t.ID)
	case t.LifeMs != 0 && now >= t.ExpiresMs():
		return ErrUnauthorized.Withf("token %s has expired", t.ID)
	}
	return nil
}

// IsOperator reports whether this is the operator's token.
func (t *Token) IsOperator() bool { return t.ID == OperatorID }

// CoversAddress reports whether the token may act at an address.
func (t *Token) CoversAddress(address string) bool {
	if t.Agent != "" {
		return t.Agent == address
	}
	return t.IsOperator() || t.Node == Node(address)
}

// CoversLaw reports whether the token may adopt a law, and act under it.
func (t *Token) CoversLaw(name string) bool {
	return t.IsOperator() || slices.Contains(t.Laws, name)
}

// MustCover is [Token.CoversAddress] as an error.
func (t *Token) MustCover(address string) error {
	if !t.CoversAddress(address) {
		return ErrForbidden.Withf("token %s is for %s, and does not cover %.260q", t.ID, t.Scope(), address)
	}
	return nil
}

// MustAllow is [Token.CoversLaw] as an error.
func (t *Token) MustAllow(name string) error {
	if !t.CoversLaw(name) {
		return ErrForbidden.Withf("token %s does not allow the law %.130q, only %s", t.ID, name, strings.Join(t.Laws, ", "))
	}
	return nil
}

// Scope returns the node or the agent that the token names.
func (t *Token) Scope() string { return t.Node + t.Agent }
