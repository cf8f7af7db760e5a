package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/tool/llm"
	"github.com/cdnasim/cdnasim/report"
)

func TestLLMAddsUpTheKernelsThatItNames(t *testing.T) {
	small := contents(t, filepath.Join(checkout, "examples/llm/small.json"))
	t.Chdir(t.TempDir())
	write := func(old, with string) {
		require.NoError(t, os.WriteFile("config.json", []byte("\ufeff"+strings.Replace(small, old, with, 1)), 0o644))
	}
	write("", "")
	r := succeedJSON[llm.Report](t, strings.Fields("llm . --gpu mi355x --batch 1,4 --context 100 --tensor-parallel 2 --plot step.svg")...)
	require.Len(t, r.Batches, 2)
	assert.FileExists(t, "step.svg")
	assert.True(t, r.Fits)
	assert.Greater(t, r.Batches[1].TokensPerSecond, 3*r.TokensPerSecond)
	total := 0.0
	for _, k := range r.Kernels {
		total += float64(k.Count) * k.TimeUS
		if assert.Equal(t, k.Bottleneck == "links", k.Estimate); k.Name == "experts" || k.Name == "norm" {
			assert.InDelta(t, k.TimeUS, succeedJSON[report.Run](t, strings.Fields(k.Command)[1:]...).TimeUS, 0)
		}
	}
	assert.InEpsilon(t, r.StepUS, total, 1e-12)

	write(`"num_hidden_layers": 4`, `"num_hidden_layers": 400000`)
	assert.False(t, succeedJSON[llm.Report](t, "llm", "config.json", "--context", "16").Fits)

	for _, c := range [][4]string{
		{"Qwen3MoeForCausalLM", "MambaForCausalLM", "", `"MambaForCausalLM" is not known`},
		{`"hidden_size": 256,`, "", "", "hidden_size is missing"},
		{`"head_dim": 64`, `"head_dim": 96`, "", "this model's attention"},
		{`"head_dim": 64`, `"head_dim": "wide"`, "", "head_dim"},
		{`"head_dim": 64`, `"quantization_config": {"quant_method": "awq"}`, "", "--dtype"},
		{"", "", "--tensor-parallel 3", "evenly"},
		{"", "", "--dtype int8", "--dtype fp8"},
		{"", "", "--batch 0", "--batch"},
	} {
		write(c[0], c[1])
		got := invoke(t, strings.Fields("llm config.json "+c[2])...)
		assert.Equal(t, statusBadInput, got.status, c)
		assert.Contains(t, got.stderr, c[3])
	}
}
