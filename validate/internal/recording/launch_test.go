package recording

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/gpu"
	"github.com/cdnasim/cdnasim/launch"
	"github.com/cdnasim/cdnasim/validate/internal/bench"
)

// Release 0.1.0 wrote these files under its own exec, and was stopped before it timed anything.
func TestTheFullSuiteOfTheReleaseMigrates(t *testing.T) {
	for _, path := range []string{"testdata/untimed-mi300x.json", "testdata/untimed-mi355x.json"} {
		f, err := Read(path)
		require.NoError(t, err)
		saved := filepath.Join(t.TempDir(), "m.json")
		require.NoError(t, f.Write(saved))
		f, err = Read(saved)
		require.NoError(t, err)
		require.Len(t, f.Rows, 31)
		for _, row := range f.Rows {
			_, err := f.Load(row)
			assert.NoError(t, err, "%s of %s", row.Name, path)
		}
	}
}

// This fails if a kernel's timing comes to depend on contents that Store replaces with random ones.
func TestAStoredLaunchSimulatesAsTheOriginal(t *testing.T) {
	dev, err := device.Load("../../testdata/small.json")
	require.NoError(t, err)
	f := New(Device{}, true)
	for _, c := range bench.Suite(dev, true) {
		l, err := c.Launch(dev)
		require.NoError(t, err)
		stored, err := f.Load(&Row{Case: c, Launch: f.Store(l)})
		require.NoError(t, err, c.Name)
		want, err := gpu.Run(t.Context(), dev, l, gpu.Options{})
		require.NoError(t, err)
		got, err := gpu.Run(t.Context(), dev, stored, gpu.Options{})
		require.NoError(t, err)
		assert.Equal(t, []any{want.TimeUS, want.Instructions, want.L2}, []any{got.TimeUS, got.Instructions, got.L2}, c.Name)
	}
}

func TestDamagedLaunchesAreNamed(t *testing.T) {
	for want, damage := range map[string]func(*File, *Launch){
		"is damaged":         func(f *File, l *Launch) { f.Data[l.Contents[0]] = f.Data[l.CodeSHA256] },
		"does not hold":      func(f *File, l *Launch) { delete(f.Data, l.Contents[0]) },
		"names a file":       func(_ *File, l *Launch) { l.Args[1] = "buf:@testdata/schema1.json" },
		"not those that":     func(_ *File, l *Launch) { l.Args[2] = "u32:1" },
		"9, which is not a ": func(_ *File, l *Launch) { l.Contents[9] = l.Contents[0] },
	} {
		f, err := Read("testdata/schema1.json")
		require.NoError(t, err)
		damage(f, &f.Rows[0].Launch)
		_, err = f.Load(f.Rows[0])
		assert.ErrorContains(t, err, want)
	}
}

func TestContentsPastTheLimitAreLeftOut(t *testing.T) {
	f, err := Read("testdata/schema1.json")
	require.NoError(t, err)
	l, err := f.Load(f.Rows[0])
	require.NoError(t, err)
	require.True(t, f.Holds(f.Store(l)))
	l.Args[0].Buffer = &launch.Buffer{Type: launch.U8, Count: MaxDataBytes + 1, Fill: launch.Generated}
	row := &Row{Launch: f.Store(l)}
	assert.False(t, f.Holds(row.Launch))
	_, err = f.Load(row)
	assert.ErrorIs(t, err, errNotStored)
}

func FuzzParse(f *testing.F) {
	old, err := os.ReadFile("testdata/schema1.json")
	require.NoError(f, err)
	current, err := os.ReadFile("testdata/schema2.json")
	require.NoError(f, err)
	f.Add(old)
	f.Add(current)
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := parse(text)
		if err != nil {
			return
		}
		for _, row := range file.Rows {
			if l, err := file.Load(row); err == nil {
				require.Equal(t, row.Launch.Identity, bench.Identify(l))
			}
		}
	})
}

func TestSchema2StillOpens(t *testing.T) {
	f, err := Read("testdata/schema2.json")
	require.NoError(t, err)
	require.Len(t, f.Rows, 1)
	assert.Len(t, f.Rows[0].Timings, 2)
	l, err := f.Load(f.Rows[0])
	require.NoError(t, err)
	assert.Equal(t, launch.Generated, l.Args[0].Buffer.Fill)
}
