package launch

import (
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/base/atomicfile"
	"github.com/cdnasim/cdnasim/internal/base/textfile"
)

const maxFileBytes = 16 << 30

// foreignFormat is a format with a header, compression or text, which would give wrong values if it were taken for raw bytes.
type foreignFormat struct {
	extensions, name string
	// convert says how to make a NumPy file of it.
	convert string
}

var (
	numpyArchive = foreignFormat{".npz", "a NumPy archive", `numpy.save("x.npy", numpy.load(FILE)[NAME])`}
	torchFile    = foreignFormat{".pt .pth .ckpt", "a PyTorch file", `numpy.save("x.npy", torch.load(FILE).cpu().numpy())`}

	foreignFormats = []foreignFormat{
		numpyArchive, torchFile,
		{".safetensors", "a safetensors file", `numpy.save("x.npy", safetensors.numpy.load_file(FILE)[NAME])`},
		{".pkl .pickle .joblib", "a Python pickle", `numpy.save("x.npy", pickle.load(open(FILE, "rb")))`},
		{".csv", "text", `numpy.save("x.npy", numpy.loadtxt(FILE, delimiter=",", dtype=TYPE))`},
		{".tsv .txt", "text", `numpy.save("x.npy", numpy.loadtxt(FILE, dtype=TYPE))`},
		{".json .jsonl .yaml .yml .xml .mtx", "text", `load the array and call numpy.save("x.npy", array)`},
		{
			".h5 .hdf5 .hdf .nc .mat .gguf .onnx .pb .tfrecord .parquet .arrow .feather .xls .xlsx .ods .png .jpg .jpeg .tif .tiff .bmp .wav",
			"a container format", `load the array and call numpy.save("x.npy", array)`,
		},
		{".zip .tar .tgz .gz .bz2 .xz .zst .lz4 .7z", "an archive or a compressed file", "unpack it to a .npy file"},
	}
)

func extension(path string) string { return strings.ToLower(filepath.Ext(path)) }
func isNumPy(path string) bool     { return extension(path) == ".npy" }

func foreignByName(path string) (foreignFormat, bool) {
	for _, format := range foreignFormats {
		if slices.Contains(strings.Fields(format.extensions), extension(path)) {
			return format, true
		}
	}
	return foreignFormat{}, false
}

// foreignByContents knows the files that NumPy and PyTorch write under any name, such as pytorch_model.bin.
func foreignByContents(data []byte) (foreignFormat, bool) {
	// A zip archive starts with the name of its first member.
	head, zip := data[:min(len(data), 512)], bytes.HasPrefix(data, []byte("PK\x03\x04"))
	switch {
	case bytes.HasPrefix(data, []byte(numpyMagic)):
		return foreignFormat{name: "a NumPy file under another extension", convert: "end its name in .npy"}, true
	case zip && bytes.Contains(head, []byte("data.pkl")):
		return torchFile, true
	}
	return numpyArchive, zip && bytes.Contains(head, []byte(".npy"))
}

func (f foreignFormat) refuse(path string) error {
	return fmt.Errorf("%s is %s, and a buffer is read only from a .npy file or raw bytes. To convert it: %s. To pass its bytes as they are, end its name in .raw",
		path, f.name, f.convert)
}

// ReadBuffer loads a NumPy file, or raw bytes, of up to 16 GiB. It refuses other formats of arrays, such as .npz and .csv.
func ReadBuffer(path string) (*Buffer, error) {
	if format, foreign := foreignByName(path); foreign {
		return nil, format.refuse(path)
	}
	data, err := textfile.ReadRaw(path, maxFileBytes)
	if err != nil {
		return nil, err
	}
	buffer := FromBytes(U8, data)
	if isNumPy(path) {
		if buffer, err = parseNumPy(data); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
	} else if format, foreign := foreignByContents(data); foreign && extension(path) != ".raw" {
		return nil, format.refuse(path)
	}
	buffer.Path = path
	return buffer, nil
}

// CheckSaveName refuses a file name that promises a format which Save does not write.
func CheckSaveName(path string) error {
	if format, foreign := foreignByName(path); foreign {
		return fmt.Errorf("cannot write %s as %s: end its name in .npy for a NumPy file, or in .raw for raw bytes", path, format.name)
	}
	return nil
}

// Save writes data, the buffer's contents, as a NumPy file if path ends in .npy, and otherwise as raw bytes.
// NumPy has neither bfloat16 nor 8-bit floats, so those are saved as their bits in uint16 and uint8.
func (b *Buffer) Save(path string, data []byte) error {
	if err := CheckSaveName(path); err != nil {
		return err
	}
	if int64(len(data)) != b.Bytes() {
		return fmt.Errorf("cannot write %s: got %d bytes for a buffer of %d", path, len(data), b.Bytes())
	}
	return atomicfile.Write(path, func(w io.Writer) error {
		if isNumPy(path) {
			if _, err := w.Write(b.numpyHeader()); err != nil {
				return err
			}
		}
		_, err := w.Write(data)
		return err
	})
}
