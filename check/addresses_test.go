package check

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/isa"
)

func TestAddressesFollowTheirPointers(t *testing.T) {
	// Buffers of 2 MiB lie 4 MiB apart, so the last argument takes a pointer into the next one.
	const neighbours, large, output = "buf:i32:524288 buf:i32:524288 i64:1048576", "buf:u8:8589934592 buf:i32:64 u32:1073741824", "buf:i32:64 buf:i32:64:undefined i32:0"
	args := map[string]string{
		"folded_offset": "buf:i32:64", "from_the_end": "buf:i32:64", "one_lane_too_far": "buf:i32:64 i32:16", "one_row_too_far": "buf:i32:64 i32:16",
		"either_buffer": neighbours, "distance_between_buffers": neighbours, "table_of_pointers": neighbours,
		"wrapped_element_index": large, "wrapped_in_a_loop": large, "hashed_index": large, "adds_to_output": output, "atomic_on_output": output,
	}
	findings := func(flags ...string) (got []string) {
		obj := compileFile(t, isa.GFX942, "addresses.hip", append(flags, "-gline-tables-only")...)
		for _, k := range obj.Kernels {
			for _, f := range checked(t, launchOf(t, obj, k, 1, 64, args[k.Name]), Options{}).Findings {
				got = append(got, fmt.Sprintf("%s %s", f.Kind, filepath.Base(f.Source)))
				t.Log(f.Message)
			}
		}
		return got
	}
	assert.Empty(t, findings("-O0"))
	assert.Empty(t, findings("-O3"))

	source, err := os.ReadFile("testdata/addresses.hip")
	require.NoError(t, err)
	var want []string
	for i, line := range strings.Split(string(source), "\n") {
		if kind := regexp.MustCompile(`;  // (\S+)$`).FindStringSubmatch(line); kind != nil {
			want = append(want, fmt.Sprintf("%s kernel.hip:%d", kind[1], i+1))
		}
	}
	assert.Equal(t, want, findings("-DFAULT"))
}
