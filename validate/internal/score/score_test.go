package score

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var times = []Point{
	Point{Name: "a<b>", Metric: "warm", Group: "g", Unit: Microseconds, Measured: 10, Simulated: 13, Spread: 0.02}.Scored(),
	Point{Name: "a<b>", Metric: "cold", Group: "g", Unit: Microseconds, Measured: 200, Simulated: 190}.Scored(),
	Point{Name: "c", Metric: "warm", Group: "h", Unit: Microseconds, Measured: 5, Simulated: 5.5}.Scored(),
}

func TestErrors(t *testing.T) {
	assert.Equal(t, "median 10.0%, mean 15.0%, worst 30.0% (a<b>)", Summarize(times).String())
	assert.Equal(t, "-5.0 pt", Point{Unit: Rate, Measured: 0.1, Simulated: 0.05}.Scored().ErrorText())
	assert.Equal(t, "+100.0%", Point{Unit: Count, Simulated: 3}.Scored().ErrorText())
	assert.Equal(t, "+0.0%", Point{Unit: Count}.Scored().ErrorText())
}

func TestTableNamesAKernelOnce(t *testing.T) {
	var text strings.Builder
	require.NoError(t, WriteTable(&text, "published", times))
	assert.Regexp(t, `^kernel +metric +published +simulated +error\na<b> +warm +10.0 .s ±2.0% +13.0 .s +\+30.0%\n +cold .* -5.0%\n`, text.String())
}

func TestPlotKeepsNamesAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plot.svg")
	zero := Point{Unit: Microseconds, Simulated: 1}.Scored()
	require.NoError(t, WritePlot(path, Panel{Title: "Times", Points: append([]Point{zero}, times...)}, Panel{Title: "Nothing"}))
	svg, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Contains(t, string(svg), "a&lt;b&gt;")
	assert.NotContains(t, string(svg), "Nothing")
	assert.ErrorContains(t, WritePlot(path), "nothing to plot")
	assert.ErrorContains(t, WritePlot("plot.gif", Panel{Points: times}), ".png")
}
