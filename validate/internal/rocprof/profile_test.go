package rocprof

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

const long = `"Dispatch_Id","Process_Id","Grid_Size","Kernel_Name","Workgroup_Size","Counter_Name","Counter_Value","Start_Timestamp","End_Timestamp"
2,7,512,"void scale<float, 4>(float*, int)",64,"SQ_WAVES",8.000000,13386742235025234,13386742235027735
2,7,512,"void scale<float, 4>(float*, int)",64,"TCC_HIT_sum",1.25e+02,13386742235025234,13386742235027735
1,7,64,"fill",64,"SQ_WAVES",1.000000,1000,3000
`

func read(t *testing.T, text string) (*Profile, error) {
	return Read(testtool.File(t, "run_counter_collection.csv", []byte(text)))
}

func TestLongFileAsUsersSaveIt(t *testing.T) {
	semicolons := strings.NewReplacer(", ", ", ", ",", ";", ".", ",").Replace(long)
	for name, text := range map[string]string{
		"grouped": strings.Replace(long, "1000,3000", `"1,000",3000.0`, 1),
		"clean":   long, "windows": "\ufeff" + strings.ReplaceAll(long, "\n", "\r\n"), "semicolons": semicolons,
		"title": "Run of Tuesday\n\n" + long + "\n,,,,,,,,\n", "case": strings.NewReplacer("_Id", "_ID", "Counter_", "counter ").Replace(long),
	} {
		p, err := read(t, text)
		require.NoError(t, err, name)
		assert.Equal(t, []*Dispatch{
			{ID: 1, Kernel: "fill", Items: 64, Threads: 64, TimesUS: []float64{2}, Counters: map[string]float64{Waves: 1}},
			{
				ID: 2, Kernel: "void scale<float, 4>(float*, int)", Items: 512, Threads: 64, TimesUS: []float64{2.501},
				Counters: map[string]float64{Waves: 8, "TCC_HIT_SUM": 125},
			},
		}, p.Dispatches, name)
		assert.Len(t, p.Named("_Z5scaleIfLi4EEvPT_i"), 1, name)
	}
}

func TestWideFileAndTrace(t *testing.T) {
	wide, err := read(t, "Dispatch_ID,Grid_Size,Kernel_Name,TCC_HIT[0],TCC_HIT_sum,Start_Timestamp,End_Timestamp\n0,256,copy (.kd),5,80,8.1097E+14,8.1098E+14\n")
	require.NoError(t, err)
	require.Len(t, wide.Dispatches[0].Gaps, 1)
	assert.Equal(t, `"8.1097E+14" to "8.1098E+14"`, wide.Dispatches[0].Gaps[0].Cells)
	wide.Dispatches[0].Gaps = nil
	assert.Equal(t, []*Dispatch{{Kernel: "copy (.kd)", Items: 256, Counters: map[string]float64{"TCC_HIT_SUM": 80}}}, wide.Named("copy"))

	retyped, err := read(t, "Kernel Name;Tcc Hit Sum\ncopy;65.536\n")
	require.NoError(t, err)
	assert.Equal(t, map[string]float64{"TCC_HIT_SUM": 65536}, retyped.Dispatches[0].Counters)

	trace, err := read(t, "Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n1,copy.kd,500,2000,64,3,2\n")
	require.NoError(t, err)
	assert.Equal(t, []*Dispatch{{ID: 1, Kernel: "copy.kd", Items: 384, TimesUS: []float64{1.5}, Counters: map[string]float64{}}}, trace.Named("copy"))
}

// The names and columns are those of `rocpd convert`, which tells processes apart by Guid.
func TestAConvertedDatabase(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		"out_counter_collection_trace.csv": "Guid,Dispatch_Id,Process_Id,Grid_Size,Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n" +
			"a,1,7,512,copy,SQ_WAVES,8.0,1000,6000\n",
		"out_kernel_trace.csv": "Guid,Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp,Grid_Size_X,Grid_Size_Y,Grid_Size_Z\n" +
			"a,1,copy,1000,6000,512,1,1\nb,1,copy,9000,11000,512,1,1\nc,1,copy,20000,21000,64,1,1\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	p, err := Read(folder)
	require.NoError(t, err)
	assert.Equal(t, []*Dispatch{
		{ID: 1, Kernel: "copy", Items: 512, TimesUS: []float64{5}, Counters: map[string]float64{Waves: 8}},
		{ID: 1, Kernel: "copy", Items: 512, TimesUS: []float64{2}, Counters: map[string]float64{}},
		{ID: 1, Kernel: "copy", Items: 64, TimesUS: []float64{1}, Counters: map[string]float64{}},
	}, p.Dispatches)
}

func TestBadFilesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n1,2\n": "Kernel_Name",
		strings.Replace(long, "1.25e+02", "many", 1):       "line 3: TCC_HIT_sum",
		strings.Replace(long, "1,7,64", "1,7,6.5", 1):      `line 4: Grid_Size is "6.5"`,
		strings.Replace(long, "Counter_Value", "Value", 1): "must come together",
	} {
		_, err := read(t, text)
		assert.ErrorContains(t, err, want)
	}
	_, err := Read(t.TempDir())
	assert.ErrorContains(t, err, "--output-format csv")
}

func TestRealSamples(t *testing.T) {
	folder := os.Getenv("CDNASIM_PROFILER_SAMPLES")
	if folder == "" {
		t.Skip("set CDNASIM_PROFILER_SAMPLES to a folder with AMD's sample files")
	}
	for _, c := range []struct {
		file, kernel, counter string
		dispatches, times     int
		items                 int64
		value                 float64
	}{
		{"rocprofv3-docs-counter_collection.csv", "addition_kernel<float>", Waves, 4, 1, 1 << 20, 16384},
		{"rocprofv3-docs-kernel_trace.csv", "divide_kernel", Waves, 9, 1, 1 << 20, 0},
		{"rocprofv3-MI300A-counter_collection.csv", "apply_reflect_bc", "OccupancyPercent", 8, 1, 2048, 0.192478703},
		{"rocprof-compute-MI300X-wide-pmc_perf.csv", "vecCopy", L2Hits, 3, 0, 1 << 20, 66160},
		{"rocprof-compute-MI300X-long-pmc_perf.csv", "vecCopy", L2Hits, 1, 12, 1 << 20, 68496},
	} {
		p, err := Read(filepath.Join(folder, c.file), filepath.Join(folder, "rocprof-compute-MI300X-sysinfo.csv"))
		require.NoError(t, err)
		assert.Equal(t, &System{"MI300X_A1", "gfx942", "7.0.0", 304, 8, "SPX", "NPS1"}, p.System)
		require.Len(t, p.Dispatches, c.dispatches, c.file)
		first := p.Named(c.kernel)[0]
		value, _ := first.Counter(c.counter)
		assert.Equal(t, []any{c.items, c.times, c.value}, []any{first.Items, len(first.TimesUS), value}, c.file)
	}
}
