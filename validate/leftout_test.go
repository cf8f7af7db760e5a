package validate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/launch"
)

// compareCSV compares a library kernel with a file in which it is called k.
func compareCSV(t *testing.T, csv string) (*Comparison, string) {
	t.Helper()
	options := Options{GPU: small(), Target: &launch.Entry{Target: "stream", Options: map[string]string{"bytes": "65536"}}}
	c, err := CompareProfiles(t.Context(), []string{testtool.File(t, "p.csv", []byte(csv))}, "k", options)
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, c.WriteText(&text, true))
	return c, text.String()
}

func TestRowsWithoutAValueAreListedAsSkipped(t *testing.T) {
	const trace, counters = "Dispatch_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n1,k,1000,3000\n", "Dispatch_Id,Kernel_Name,SQ_WAVES\n1,k,8\n"
	for csv, want := range map[string]string{
		trace + "2,k,n/a,n/a\n3,k,N/A,N/A\n":  `timestamps give no time \("n/a" to "n/a"\) in .*p.csv, lines 3, 4$`,
		trace + "2,k,,\n":                     "timestamps .* line 3$",
		trace + "2,k,5000,4000\n":             "timestamps .* line 3$",
		trace + "2,k,8.1097E+14,8.1098E+14\n": "timestamps .* line 3$",
		counters + "2,k,\n":                   "SQ_WAVES has no value .* line 3$",
		counters + "2,k,n/a\n":                "SQ_WAVES has no value .* line 3$",
	} {
		if c, _ := compareCSV(t, csv); assert.Len(t, c.Skipped, 1, csv) {
			assert.Regexp(t, want, c.Skipped[0])
		}
	}
}

func TestWhatIsNotAskedForIsNamedButNotSkipped(t *testing.T) {
	c, text := compareCSV(t, "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n1,k,SQ_WAVES,8\n1,k,GRBM_COUNT,5\n2,fill,SQ_WAVES,1\n")
	assert.Empty(t, c.Skipped)
	assert.Contains(t, text, "1 of the 2 dispatches, which are of other kernels or sizes: fill")
	assert.Contains(t, text, "does not have: GRBM_COUNT")
}

func TestALaterRowDoesNotReplaceAnEarlierOne(t *testing.T) {
	for _, csv := range []string{
		"Kernel_Name,SQ_WAVES\nk,8\nk,9\nk,100\n",
		"Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n1,k,SQ_WAVES,8\n1,k,SQ_WAVES,9\n1,k,SQ_WAVES,100\n",
	} {
		c, _ := compareCSV(t, csv)
		require.Len(t, c.Counts, 1)
		assert.InDelta(t, 9, c.Counts[0].Measured, 0, csv)
	}
}
