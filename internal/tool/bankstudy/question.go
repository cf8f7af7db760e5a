// Package bankstudy answers `cdnasim banks`: it turns a description of LDS accesses into
// an account of their conflicts, with remedies, as data, text and a picture.
package bankstudy

import (
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/base/plain"
	"github.com/cdnasim/cdnasim/internal/base/suggest"
	"github.com/cdnasim/cdnasim/lds/banks"
)

// Question describes accesses as the user typed them: a Tile with Patterns, or Addresses, or a Stride.
type Question struct {
	// Instructions and Patterns go in pairs. A single one of either serves all of the other.
	Instructions, Patterns []string
	Tile, Type, Layout     string
	// Addresses holds one list for each access, or "@" and the name of a file that holds it.
	Addresses []string
	// Stride is the distance between the lanes' addresses, or negative.
	Stride int
	// RowBytes is where padding may go in a list of addresses. Zero takes it from the addresses.
	RowBytes int
	// Granule is the run of bytes that a remedy must keep together.
	Granule int
}

var elementBits = map[string]int{
	"fp4": 4, "mxfp4": 4, "fp8": 8, "bf8": 8, "mxfp8": 8, "int8": 8, "i8": 8, "bf16": 16, "fp16": 16, "f16": 16,
	"fp32": 32, "f32": 32, "i32": 32, "fp64": 64, "f64": 64,
}

// shape is a tile's size.
type shape struct{ rows, rowBytes int }

// A pattern gives the row and the byte in it that a lane accesses, width bytes at a time.
type pattern func(lane, width int, tile shape) (row, offset int)

var patterns = map[string]pattern{
	"row":    func(l, w int, t shape) (int, int) { n := max(t.rowBytes/w, 1); return l / n, l % n * w },
	"column": func(l, w int, t shape) (int, int) { return l % t.rows, l / t.rows * w },
	"mfma16": func(l, w int, _ shape) (int, int) { return l % 16, l / 16 * w },
	"mfma32": func(l, w int, _ shape) (int, int) { return l % 32, l / 32 * w },
	// Sixteen lanes read 4 rows of 16 elements, and each ends up with a column.
	"transpose16": func(l, w int, _ shape) (int, int) { return l / 4, l % 4 * w },
	"transpose32": func(l, w int, _ shape) (int, int) { return l/32*4 + l%16/4, (l/16%2*4 + l%4) * w },
}

// Patterns lists the names that Question.Patterns takes.
func Patterns() []string { return slices.Sorted(maps.Keys(patterns)) }

// series is one instruction at each of the places where it is used.
type series struct {
	name   string
	places []banks.Access
}

// subject is a Question made exact.
type subject struct {
	title           string
	bytes, rowBytes int
	series          []series
}

func (q Question) subject(dev *device.Device) (subject, error) {
	switch explicit := len(q.Addresses) > 0 || q.Stride >= 0; {
	case explicit && (q.Tile != "" || len(q.Patterns) > 0), len(q.Addresses) > 0 && q.Stride >= 0:
		return subject{}, errors.New("give only one of --tile (with --pattern), --addresses and --stride")
	case explicit:
		return q.addressSubject(dev)
	case q.Tile == "":
		return subject{}, errors.New("describe the access with --tile, --addresses or --stride, as in: cdnasim banks --tile 64x64 --pattern mfma16")
	}
	return q.tileSubject(dev)
}

// pairs calls add for each instruction and the pattern or address list that goes with it.
func (q Question) pairs(dev *device.Device, flag string, others []string, add func(*banks.Instruction, string) error) error {
	const most = 8
	n, m := len(q.Instructions), len(others)
	if n == 0 || n != m && n != 1 && m != 1 || max(n, m) > most {
		return fmt.Errorf("%d of --instruction and %d of %s: give up to %d pairs, or one for all", n, m, flag, most)
	}
	for i := range max(n, m) {
		in, err := banks.For(dev.Arch, q.Instructions[i%n])
		if err != nil {
			return err
		}
		if in.Bytes == 0 {
			return fmt.Errorf("%s uses no banks, so it cannot conflict; it always takes %d cycles", in.Name, in.Cycles)
		}
		if err := add(in, others[i%m]); err != nil {
			return err
		}
	}
	return nil
}

func (q Question) tileSubject(dev *device.Device) (subject, error) {
	tile, err := q.shape(dev)
	if err != nil {
		return subject{}, err
	}
	s := subject{title: fmt.Sprintf("%s %s tile", strings.ToLower(q.Tile), strings.ToLower(q.Type)), bytes: tile.rows * tile.rowBytes, rowBytes: tile.rowBytes}
	names := q.Patterns
	if len(names) == 0 {
		names = []string{""}
	}
	err = q.pairs(dev, "--pattern", names, func(in *banks.Instruction, name string) error {
		if name = strings.ToLower(strings.TrimSpace(name)); name == "" {
			name = usualPattern(in)
		}
		places, err := cover(tile, in, name)
		s.series = append(s.series, series{name, places})
		return err
	})
	return s, err
}

func usualPattern(in *banks.Instruction) string {
	switch {
	case strings.Contains(in.Name, "_tr_"):
		return "transpose16"
	case strings.HasPrefix(in.Name, "ds_read"):
		return "mfma16"
	}
	return "row"
}

func (q Question) shape(dev *device.Device) (shape, error) {
	size, ok := elementBits[strings.ToLower(q.Type)]
	if !ok {
		return shape{}, suggest.Unknown("type", q.Type, slices.Sorted(maps.Keys(elementBits)))
	}
	first, second, _ := strings.Cut(strings.ReplaceAll(strings.ToLower(q.Tile), "×", "x"), "x")
	rows, rowsErr := strconv.ParseUint(strings.TrimSpace(first), 10, 24)
	cols, colsErr := strconv.ParseUint(strings.TrimSpace(second), 10, 24)
	if rowsErr != nil || colsErr != nil || rows == 0 || cols == 0 || int(cols)*size%8 != 0 {
		return shape{}, fmt.Errorf("--tile %q: write ROWSxCOLUMNS, such as 64x64, with whole bytes in a row", q.Tile)
	}
	tile := shape{int(rows), int(cols) * size / 8}
	if bytes := tile.rows * tile.rowBytes; bytes > dev.LDS.Bytes {
		return shape{}, fmt.Errorf("the tile takes %s, but the LDS of %s holds %s", plain.Size(bytes), dev.Name, plain.Size(dev.LDS.Bytes))
	}
	return tile, nil
}

// cover repeats a pattern over the tile's top left corner, which is enough to meet every alignment of rows to banks.
func cover(tile shape, in *banks.Instruction, name string) ([]banks.Access, error) {
	const mostDown, mostAcross = 4, 8
	place, ok := patterns[name]
	if !ok {
		return nil, suggest.Unknown("pattern", name, Patterns())
	}
	first := banks.Access{Instruction: in}
	var block shape
	for lane := range first.Offsets {
		row, offset := place(lane, in.Alignment(), tile)
		first.Offsets[lane] = uint32(row*tile.rowBytes + offset)
		block = shape{max(block.rows, row+1), max(block.rowBytes, offset+in.Alignment())}
	}
	if block.rows > tile.rows || block.rowBytes > tile.rowBytes {
		return nil, fmt.Errorf("%s in the %s pattern covers %d rows of %d bytes, but the tile has %d rows of %d: use a larger tile or a narrower instruction",
			in.Name, name, block.rows, block.rowBytes, tile.rows, tile.rowBytes)
	}
	var places []banks.Access
	for down := range min(tile.rows/block.rows, mostDown) {
		for across := range min(tile.rowBytes/block.rowBytes, mostAcross) {
			moved := first
			for lane := range moved.Offsets {
				moved.Offsets[lane] += uint32(down*block.rows*tile.rowBytes + across*block.rowBytes)
			}
			places = append(places, moved)
		}
	}
	return places, nil
}

func (q Question) addressSubject(dev *device.Device) (subject, error) {
	s, lists := subject{title: "lane addresses", rowBytes: q.RowBytes}, q.Addresses
	if q.Stride >= 0 {
		s.title, lists = fmt.Sprintf("stride of %d bytes", q.Stride), []string{strided(min(q.Stride, dev.LDS.Bytes))}
	}
	err := q.pairs(dev, "--addresses", lists, func(in *banks.Instruction, list string) error {
		a, err := parseAddresses(list, in, dev)
		if err != nil {
			return err
		}
		s.series = append(s.series, series{"given", []banks.Access{a}})
		s.bytes = max(s.bytes, 1<<bits.Len32(slices.Max(a.Offsets[:])+uint32(in.Bytes)-1))
		if s.rowBytes <= 0 {
			s.rowBytes = likelyRow(a)
		}
		return nil
	})
	return s, err
}
