package launch

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

func TestOtherFormatsAreNotTakenForRawBytes(t *testing.T) {
	for name, want := range map[string]string{
		"x.npz": "numpy.load", "x.PT": "torch.load", "x.csv": "numpy.loadtxt", "x.safetensors": "load_file", "x.npy.gz": "unpack", "x.h5": "numpy.save",
	} {
		_, err := ReadBuffer(testtool.File(t, name, []byte("1,2,3,4")))
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, FromBytes(U8, []byte{1}).Save(filepath.Join(t.TempDir(), name), []byte{1}), "end its name in .npy")
	}
	for data, want := range map[string]string{
		"PK\x03\x04....model/data.pkl": "torch.load", "PK\x03\x04....arr_0.npy": "numpy.load", numpyMagic + "\x01\x00": "end its name in .npy",
	} {
		_, err := ReadBuffer(testtool.File(t, "x.bin", []byte(data)))
		require.ErrorContains(t, err, want)
		raw, err := ReadBuffer(testtool.File(t, "x.raw", []byte(data)))
		require.NoError(t, err)
		assert.Equal(t, data, string(contents(raw)))
	}
}
