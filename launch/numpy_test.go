package launch

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func numpyFile(descr, fortran, shape, payload string) []byte {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, shape)
	return append(binary.LittleEndian.AppendUint16([]byte(numpyMagic+"\x01\x00"), uint16(len(header))), header+payload...)
}

func TestNumPyLayouts(t *testing.T) {
	for want, file := range map[string][]byte{
		"abcdef":   numpyFile("'|u1'", "True", "2, 3", "adbecf"),
		"abcdefgh": numpyFile("'|i1'", "True", "2, 2, 2", "aecgbfdh"),
		"badc":     numpyFile("'>i2'", "False", "2,", "abcd"),
		"wxyz":     numpyFile("'<f4'", "False", "", "wxyz"),
		"":         numpyFile("'<f8'", "True", "0, 3", ""),
	} {
		buffer, err := parseNumPy(file)
		require.NoError(t, err)
		assert.Equal(t, want, string(contents(buffer)))
	}
}

func TestNumPyErrors(t *testing.T) {
	for want, file := range map[string][]byte{
		"not a NumPy file":    []byte("1,2,3,4,5,6,7,8"),
		"needs 12 bytes":      numpyFile("'<f4'", "False", "3,", "abcd"),
		`dtype "O"`:           numpyFile("'|O'", "False", "1,", ""),
		"structured":          numpyFile("[('a', '<f4')]", "False", "1,", "abcd"),
		"is not valid":        numpyFile("'<f4'", "False", "-1,", ""),
		"header is truncated": numpyFile("'<f4'", "False", "1,", "")[:20],
	} {
		_, err := parseNumPy(file)
		require.ErrorContains(t, err, want)
	}
}

func TestSaveReadsBack(t *testing.T) {
	for _, name := range typeNames {
		path := filepath.Join(t.TempDir(), "x.npy")
		saved := &Buffer{Type: Type(name), Count: 6, Fill: Random, Shape: []int64{2, 3}}
		require.NoError(t, saved.Save(path, contents(saved)))
		assert.Zero(t, len(saved.numpyHeader())%64)
		loaded, err := ReadBuffer(path)
		require.NoError(t, err)
		assert.Equal(t, contents(saved), contents(loaded))
		assert.Equal(t, saved.Shape, loaded.Shape)
		asBits := map[Type]Type{BF16: U16, FP8: U8, BF8: U8}
		assert.Equal(t, cmp.Or(asBits[saved.Type], saved.Type), loaded.Type)
	}
}

func FuzzNumPy(f *testing.F) {
	f.Add(numpyFile("'>c8'", "True", "1, 2", "0123456789abcdef"))
	f.Add(numpyFile("'<f2'", "False", "3L,", "abcdef"))
	f.Fuzz(func(t *testing.T, data []byte) {
		buffer, err := parseNumPy(append([]byte(nil), data...))
		if err != nil {
			return
		}
		require.Less(t, buffer.Bytes(), int64(len(data)))
		if again, err := parseNumPy(append(buffer.numpyHeader(), contents(buffer)...)); len(buffer.Shape) <= maxDimensions {
			require.NoError(t, err)
			require.Equal(t, contents(buffer), contents(again))
		}
	})
}
