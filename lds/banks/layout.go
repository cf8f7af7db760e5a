package banks

import (
	"fmt"
	"strconv"
	"strings"
)

// XOR flips Bits bits of a byte offset, from bit To upward, where the bits from From upward are set. From exceeds To.
type XOR struct{ From, To, Bits int }

// Mask selects the bits that are flipped: the term is (offset >> (From-To)) & Mask.
func (x XOR) Mask() uint32 { return (1<<x.Bits - 1) << x.To }

// Layout maps a tile's row-major byte offsets to where they are stored. The zero value changes nothing.
type Layout struct {
	// XORs all read the original offset, so the swizzle is linear: Apply(a^b) = Apply(a)^Apply(b) without padding.
	XORs []XOR
	// Pad bytes are left free after each PadEvery bytes.
	Pad, PadEvery int
}

// Apply returns where the byte at a row-major offset is stored.
func (l Layout) Apply(offset uint32) uint32 {
	stored := offset ^ l.flips(offset)
	if l.Pad > 0 {
		stored += stored / uint32(l.PadEvery) * uint32(l.Pad)
	}
	return stored
}

// Invert returns the row-major offset of a stored byte that is not padding.
// A direct-to-LDS load needs it, because there the swizzle is applied to the global address.
func (l Layout) Invert(stored uint32) uint32 {
	if l.Pad > 0 {
		stored -= stored / uint32(l.PadEvery+l.Pad) * uint32(l.Pad)
	}
	// Bits depend only on higher ones, so each pass settles at least one more.
	offset := stored
	for range 32 {
		offset = stored ^ l.flips(offset)
	}
	return offset
}

func (l Layout) flips(offset uint32) uint32 {
	var flips uint32
	for _, x := range l.XORs {
		flips ^= offset >> (x.From - x.To) & x.Mask()
	}
	return flips
}

// Size returns the bytes that a tile occupies with its padding.
func (l Layout) Size(bytes int) int {
	if l.Pad == 0 {
		return bytes
	}
	return bytes + (bytes+l.PadEvery-1)/l.PadEvery*l.Pad
}

// String returns the form that ParseLayout reads.
func (l Layout) String() string {
	var terms []string
	for _, x := range l.XORs {
		terms = append(terms, fmt.Sprintf("xor:%d:%d:%d", x.From, x.To, x.Bits))
	}
	if l.Pad > 0 {
		terms = append(terms, fmt.Sprintf("pad:%d:%d", l.Pad, l.PadEvery))
	}
	if len(terms) == 0 {
		return "plain"
	}
	return strings.Join(terms, "+")
}

// Expression returns Apply as an expression in the named variable, valid in C and, with // for /, in Python.
func (l Layout) Expression(name string) string {
	text := name
	for _, x := range l.XORs {
		text += fmt.Sprintf(" ^ ((%s >> %d) & %#x)", name, x.From-x.To, x.Mask())
	}
	if l.Pad == 0 {
		return text
	}
	if len(l.XORs) > 0 {
		text = "(" + text + ")"
	}
	return fmt.Sprintf("%s + %s / %d * %d", text, text, l.PadEvery, l.Pad)
}

// ParseLayout reads "plain", or terms joined by "+": xor:FROM:TO:BITS and pad:BYTES[:EVERY].
// Padding follows every row of rowBytes unless the text says otherwise.
func ParseLayout(text string, rowBytes int) (Layout, error) {
	var l Layout
	text = strings.ToLower(strings.TrimSpace(text))
	if text == "" || text == "plain" || text == "none" {
		return l, nil
	}
	for term := range strings.SplitSeq(text, "+") {
		if !l.add(strings.TrimSpace(term), rowBytes) {
			return Layout{}, fmt.Errorf("layout %q: write plain, pad:BYTES[:EVERY] or xor:FROM:TO:BITS with bit FROM above bit TO"+
				" (such as xor:7:4:3), and join several with +", term)
		}
	}
	return l, nil
}

func (l *Layout) add(term string, rowBytes int) bool {
	const addressBits = 18
	fields := strings.Split(term, ":")
	var n []int
	for _, field := range fields[1:] {
		value, err := strconv.ParseUint(field, 10, addressBits)
		if err != nil {
			return false
		}
		n = append(n, int(value))
	}
	switch {
	case fields[0] == "xor" && len(n) == 3:
		l.XORs = append(l.XORs, XOR{From: n[0], To: n[1], Bits: n[2]})
		return n[0] > n[1] && n[2] > 0 && n[0]+n[2] <= addressBits
	case fields[0] == "pad" && l.Pad == 0 && (len(n) == 1 || len(n) == 2):
		n = append(n, rowBytes)
		l.Pad, l.PadEvery = n[0], n[1]
		return l.PadEvery > 0
	}
	return false
}
