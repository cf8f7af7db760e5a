package bankstudy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
	"github.com/cdnasim/cdnasim/lds/banks"
)

const maxListBytes = 1 << 16

// parseAddresses reads up to 64 byte addresses, decimal or hexadecimal. A "-" is an inactive lane.
func parseAddresses(list string, in *banks.Instruction, dev *device.Device) (banks.Access, error) {
	a := banks.Access{Instruction: in}
	if path, ok := strings.CutPrefix(list, "@"); ok {
		data, err := textfile.Read(path, maxListBytes)
		if err != nil {
			return a, err
		}
		list = withoutTitles(string(data))
	}
	fields := splitList(list)
	if len(fields) > len(a.Offsets) {
		return a, fmt.Errorf("the list has %d numbers, but a wave has 64 lanes: give one address for each lane and nothing else", len(fields))
	}
	for lane, field := range fields {
		if field == "-" {
			continue
		}
		addr, err := parseAddress(field)
		if err != nil {
			return a, fmt.Errorf("lane %d: %q is not a byte address such as 128 or 0x80, nor - for an inactive lane", lane, field)
		}
		if addr+uint64(in.Bytes) > uint64(dev.LDS.Bytes) {
			return a, fmt.Errorf("lane %d: address %d lies past the %d bytes of LDS that %s has", lane, addr, dev.LDS.Bytes, dev.Name)
		}
		a.Offsets[lane] = uint32(addr)
		a.Lanes |= 1 << lane
	}
	if a.Lanes == 0 {
		return a, fmt.Errorf("the list has no address: write one for each lane, such as 0,%d,%d", in.Alignment(), 2*in.Alignment())
	}
	return a, nil
}

func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;[]()"`, r) })
}

func parseAddress(field string) (uint64, error) {
	if digits, ok := strings.CutPrefix(strings.ToLower(field), "0x"); ok {
		return strconv.ParseUint(digits, 16, 32)
	}
	return strconv.ParseUint(field, 10, 32)
}

// withoutTitles drops the lines of words that stand above the numbers.
func withoutTitles(text string) string {
	lines := strings.Split(text, "\n")
	for len(lines) > 0 {
		if fields := splitList(lines[0]); len(fields) > 0 && strings.ContainsRune("-0123456789", rune(fields[0][0])) {
			break
		}
		lines = lines[1:]
	}
	return strings.Join(lines, "\n")
}

func strided(stride int) string {
	var list strings.Builder
	for lane := range 64 {
		fmt.Fprintln(&list, lane*stride)
	}
	return list.String()
}

// likelyRow takes the first jump between neighbouring lanes for the start of the second row.
// Without one, padding goes after each pass over the banks.
func likelyRow(a banks.Access) int {
	lanes := banks.Lanes(a.Lanes)
	var steps []int
	for i := 1; i < len(lanes); i++ {
		if step := int(a.Offsets[lanes[i]]) - int(a.Offsets[lanes[i-1]]); step > a.Instruction.Alignment() {
			steps = append(steps, int(a.Offsets[lanes[i]])-int(a.Offsets[lanes[0]]))
		}
	}
	if steps = slices.DeleteFunc(steps, func(step int) bool { return step <= 0 }); len(steps) > 0 {
		return steps[0]
	}
	return a.Instruction.Banks * banks.WordBytes
}
