package validate

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/exec/hipsim"
	"github.com/cdnasim/cdnasim/internal/tool/target"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/recording"
)

// releasedSuite is the quick suite as cdnasim 0.1.0 recorded it under its own exec. Its times are simulated.
const releasedSuite = "testdata/simulated-schema1.json"

func TestAReleasedRecordingComparesAndCalibratesWhole(t *testing.T) {
	r, err := ReadRecording(releasedSuite)
	require.NoError(t, err)
	require.Equal(t, Summary{Device: r.file.Device, Rows: 24, Timed: 24, Verified: 20, CountersError: "--no-counters was given", Failures: []string{}}, r.Summary())
	require.True(t, r.file.Device.Simulated)
	// Today's library must have no part in it.
	for _, row := range r.file.Rows {
		if row.Target != nil {
			row.Target.Target = "removed"
		}
	}
	c, err := Compare(t.Context(), r, Options{GPU: small()})
	require.NoError(t, err)
	assert.Empty(t, c.Skipped)
	assert.Len(t, c.Times, 24)

	calibration, err := Calibrate(t.Context(), r, Options{GPU: small()})
	require.NoError(t, err)
	assert.Empty(t, calibration.Skipped)
	// Every row is either fitted or scored. That release's write-l2 measures the fabric, and must not go to L2.
	used := map[string]bool{}
	for _, p := range calibration.Parameters {
		for name := range strings.SplitSeq(p.From, ", ") {
			used[name] = !strings.Contains(p.Undetermined, "no usable result")
		}
	}
	assert.False(t, used["write-l2"])
	for _, p := range calibration.After {
		used[p.Name] = true
	}
	for _, row := range r.file.Rows {
		assert.True(t, used[row.Name], row.Name)
	}

	assert.Empty(t, r.Summary().Caution)
	r.file.Device.Simulated, r.file.Device.HIP = false, "7.0.51831"
	assert.Contains(t, r.Summary().Caution, "24 rows")
	r.file.Device.HIP = "6.2.41134"
	assert.Empty(t, r.Summary().Caution)
}

// chaseFiles writes a pointer chase as a user's files: its code, its table of links and a launch file.
func chaseFiles(t *testing.T, folder string) *launch.Entry {
	set, err := target.ResolveOn(small(), launch.Entry{Target: "chase", Options: map[string]string{"bytes": "65536"}})
	require.NoError(t, err)
	launchFile := filepath.Join(folder, "mine.jsonl")
	_, err = target.Export(set.Launches[0], "mi300x", "", filepath.Join(folder, "mine.hsaco"), launchFile)
	require.NoError(t, err)
	return &launch.Entry{Target: launchFile}
}

func recordChase(t *testing.T) (path, folder string, options Options) {
	serve(t, hipsim.Config{})
	path, folder = filepath.Join(t.TempDir(), "m.json"), t.TempDir()
	options = Options{GPU: small(), Quick: true, Target: chaseFiles(t, folder)}
	_, err := Record(t.Context(), testMachine(), path, options)
	require.NoError(t, err)
	return path, folder, options
}

func TestARecordingComparesWithItsTargetsFilesDeleted(t *testing.T) {
	path, folder, _ := recordChase(t)
	require.NoError(t, os.RemoveAll(folder))
	r, err := ReadRecording(path)
	require.NoError(t, err)
	c, err := Compare(t.Context(), r, Options{GPU: small()})
	require.NoError(t, err)
	require.Len(t, c.Times, 2)
	// Both the time and the hashes depend on the table of links.
	assert.Empty(t, c.Past(0.02))
	assert.Contains(t, c.Times[0].Note, "same bits")
}

func TestARowWithoutItsCodeSaysHowToSupplyIt(t *testing.T) {
	path, folder, _ := recordChase(t)
	require.NoError(t, os.RemoveAll(folder))
	r, err := ReadRecording(path)
	require.NoError(t, err)
	// This is all that schema 1 knew of a user's kernel.
	row := r.file.Rows[0]
	row.Launch, r.file.Data = recording.Launch{Identity: row.Launch.Identity}, nil
	_, err = Compare(t.Context(), r, Options{GPU: small()})
	require.ErrorContains(t, err, "It was measured at "+outcome(row))
	require.ErrorContains(t, err, "mine.jsonl --from RECORDING")

	c, err := Compare(t.Context(), r, Options{GPU: small(), Target: chaseFiles(t, t.TempDir())})
	require.NoError(t, err)
	assert.Len(t, c.Times, 2)
}

func TestChangedInputsGetARowOfTheirOwn(t *testing.T) {
	path, folder, options := recordChase(t)
	table := filepath.Join(folder, "mine.arg0.npy")
	data, err := os.ReadFile(table)
	require.NoError(t, err)
	binary.LittleEndian.PutUint32(data[len(data)-4:], 1)
	require.NoError(t, os.WriteFile(table, data, 0o600))
	r, err := Record(t.Context(), testMachine(), path, options)
	require.NoError(t, err)
	assert.Equal(t, 2, r.Summary().Timed)
}

func TestResumingKeepsWhatOtherCodeMeasured(t *testing.T) {
	serve(t, hipsim.Config{})
	text, err := os.ReadFile(releasedSuite)
	require.NoError(t, err)
	before, err := ReadRecording(releasedSuite)
	require.NoError(t, err)
	changed := before.file.Row("rotary").Launch.CodeSHA256
	path := testtool.File(t, "m.json", []byte(strings.ReplaceAll(string(text), changed, "0")))
	_, err = Record(t.Context(), testMachine(), path, Options{GPU: small(), Quick: true})
	require.NoError(t, err)

	after, err := ReadRecording(path)
	require.NoError(t, err)
	assert.Equal(t, "0", after.file.Row("rotary").Launch.CodeSHA256)
	for _, row := range before.file.Rows {
		assert.Equal(t, row.Measurement, after.file.Row(row.Name).Measurement, row.Name)
	}
	_, err = launchOf(after.file, after.file.Row("rotary"), small())
	assert.ErrorContains(t, err, "cdnasim gen rotary --batch=1 --heads=8 --seq=512")
}

func TestALibraryTargetFindsItsRowInAnotherReleasesCode(t *testing.T) {
	r, err := ReadRecording(releasedSuite)
	require.NoError(t, err)
	// The row now stands for a release in which these options gave another kernel.
	row := r.file.Row("rotary")
	row.Launch = r.file.Row("layernorm").Launch
	c, err := Compare(t.Context(), r, Options{GPU: small(), Target: row.Target})
	require.NoError(t, err)
	require.Len(t, c.Times, 1)
	assert.Equal(t, "rotary", c.Times[0].Name)
}
