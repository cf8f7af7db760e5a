package recording

import (
	"archive/tar"
	"bytes"
	_ "embed" // For the suite of release 0.1.0.
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/cdnasim/cdnasim/internal/base/plain"
)

// releasedSuite holds the full and the quick suite as cdnasim 0.1.0, the only release that wrote schema 1, generated
// them. It covers each built-in GPU in every compute partition mode, the MI300A, the MI308X and the tests' small GPU.
// The archive has launches.json, a list of Launch without grid, block and LDS, and the code objects and buffer
// contents under their hashes. It is never generated again: later releases make other code.
//
//go:embed suite-0.1.0.tar.zst
var releasedSuite []byte

func readReleasedSuite() (launches []Launch, files map[string][]byte, err error) {
	unpacked, err := zstd.NewReader(bytes.NewReader(releasedSuite))
	if err != nil {
		return nil, nil, err
	}
	defer unpacked.Close()
	files = map[string][]byte{}
	for archive := tar.NewReader(unpacked); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return launches, files, json.Unmarshal(files["launches.json"], &launches)
		}
		if err == nil {
			files[header.Name], err = io.ReadAll(archive)
		}
		if err != nil {
			return nil, nil, err
		}
	}
}

// migrate brings a recording of schema 1, which has only the hashes of each row's code and arguments, to schema 2.
// A row that the released suite does not have stays as it is.
func (f *File) migrate() error {
	launches, files, err := readReleasedSuite()
	if err != nil {
		return fmt.Errorf("reading the suite of cdnasim 0.1.0: %w", err)
	}
	for _, row := range f.Rows {
		row.FromStartEvent = len(row.Timings) > 0
		l := &row.Launch
		if i := slices.IndexFunc(launches, func(known Launch) bool {
			return known.Kernel == l.Kernel && known.CodeSHA256 == l.CodeSHA256 && known.ArgsSHA256 == l.ArgsSHA256
		}); i >= 0 {
			l.Args, l.Contents = launches[i].Args, launches[i].Contents
		}
		for _, key := range l.keys() {
			if data, ok := files[key]; ok {
				f.put(data)
			}
		}
	}
	f.Schema = schema
	return nil
}

// Caution says which times include more than the kernel, or returns "". Up to ROCm 6.3 a start event stood for the kernel's own start.
func (f *File) Caution() string {
	rows := slices.DeleteFunc(slices.Clone(f.Rows), func(row *Row) bool { return !row.FromStartEvent })
	exact := slices.ContainsFunc([]string{"6.0.", "6.1.", "6.2.", "6.3."}, func(release string) bool { return strings.HasPrefix(f.Device.HIP, release) })
	if len(rows) == 0 || exact || f.Device.Simulated {
		return ""
	}
	return fmt.Sprintf("cdnasim 0.1.0 timed %s from a start event, which this ROCm may put some time before the kernel. "+
		"Short kernels then read too long, and a calibration gives that time to launch.tail_us", plain.Plural(len(rows), "row"))
}
