package main

import (
	"encoding/binary"
	"encoding/json"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/device"
)

const unevenKernel = "internal/dev/bench/testdata/uneven.hip --block 256 --kernel "

// samplingCases gives each launch as a GPU and the arguments of `cdnasim run`. They were written after the method had
// been fixed, to judge it. Whoever changes the method because of them has to write new ones.
var samplingCases = []struct {
	kind, gpu, line string
}{
	{"uneven", "mi355x/thin", unevenKernel + "ragged_filter --grid 9500 --arg buf:@sequences.raw --arg buf:f32:2m --arg buf:f32:3m"},
	{"uneven", "mi355x/die", unevenKernel + "push_ranks --grid 14000 --arg buf:@rows.raw --arg buf:i32:32m:below:250000 --arg buf:u32:250000"},
	{"uneven", "mi300x/die", unevenKernel + "partial_update --grid 36000 --arg buf:f32:72m --arg buf:f32:9m --arg u32:16000 --arg u32:19000"},
	{"uneven", "mi300x/thin", unevenKernel + "periodic --grid 40000 --arg buf:f32:10m --arg u32:161 --arg i32:7"},
	{"uneven", "mi355x/die", unevenKernel + "periodic --grid 42000 --arg buf:f32:11m --arg u32:30011 --arg i32:250"},
	{"uneven", "mi300x/die", unevenKernel + "binary_search --grid 36000 --arg buf:@popular.raw --arg buf:i32:128k:iota --arg buf:i32:9m --arg i32:131072"},
	{"uneven", "mi300x/thin", unevenKernel + "skewed_histogram --grid 56000 --arg buf:u32:14m:random --arg buf:u32:64k --arg u32:9000 --arg u32:9500"},
	{"uneven", "mi355x/die", unevenKernel + "embedding_bag --grid 32000 --arg buf:@popular.raw --arg buf:f32:256m --arg buf:f32:8m"},
	{"uneven", "mi300x/die", unevenKernel + "masked_blocks --grid 38000 --arg buf:@mask.raw --arg buf:f32:10m --arg buf:f32:10m"},
	{"uneven", "mi300x/thin", unevenKernel + "growing_set --grid 120 --arg buf:f32:30m --arg buf:f32:30k --arg i32:1900"},
	{"uneven", "mi355x/die", "attention --batch 14 --heads 12 --kv-heads 4 --seq 2560 --causal"},
	{"uneven", "mi300x", unevenKernel + "masked_blocks --grid 140000 --arg buf:@mask.raw --arg buf:f32:35m --arg buf:f32:35m"},
	{"even", "mi355x/thin", unevenKernel + "streamed_product --grid 11000 --arg buf:f32:110m --arg buf:f32:10k --arg buf:f32:3m --arg i32:40"},
	{"even", "mi355x/die", unevenKernel + "bodies --grid 96 --arg buf:f32:32k:random --arg buf:f32:24k --arg i32:30000"},
	{"even", "mi300x/die", unevenKernel + "stencil --grid 110000 --arg buf:f32:28m --arg buf:f32:28m --arg i32:16384"},
	{"even", "mi300x/die", "gemm --m 2432 --n 12288 --k 4608"},
	{"even", "mi355x/die", "gemm --m 5120 --n 5120 --k 12288 --dtype fp8"},
	{"even", "mi355x/die", "gemm --m 2048 --n 2048 --k 22528 --split-k 1"},
	{"even", "mi300x/die", "attention --batch 1 --heads 4 --kv-heads 1 --seq 10240"},
	{"even", "mi355x/die", "layernorm --batch 5 --seq 4096 --hidden 6144"},
	{"even", "mi355x/die", "stream --op copy --bytes 576MiB"},
	{"even", "mi300x", "gemm --m 4864 --n 8192 --k 16384 --split-k 1"},
}

// writeTables writes the integers that make the launches uneven.
func (w workspace) writeTables() error {
	chance := rand.New(rand.NewPCG(11, 12))
	var row, token, present int
	for _, table := range []struct {
		name  string
		count int
		next  func(i int) int
	}{
		// Row lengths have a heavy tail.
		{"rows.raw", 4*24576 + 1, func(int) int { row += min(int(100/math.Sqrt(1-chance.Float64())), 40_000); return row }},
		// Most sequences are short, and one in 500 is a hundred times as long.
		{"sequences.raw", 12001, func(int) int { token += 20 + chance.IntN(100) + chance.IntN(500)/499*6000; return token }},
		// The first half of the bags takes a few popular rows, and the second half any.
		{"popular.raw", 1 << 20, func(i int) int { return chance.IntN(1 << (11 + 9*(i>>19))) }},
		// Blocks are masked in runs of about 3,000.
		{"mask.raw", 160000, func(int) int { present ^= chance.IntN(3000) / 2999; return 1 - present }},
	} {
		var data []byte
		for i := range table.count {
			data = binary.LittleEndian.AppendUint32(data, uint32(table.next(i)))
		}
		if err := os.WriteFile(w.path(table.name), data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// eighths gives two ways to cut a GPU to an eighth: by the parameters that shrink beside those in sharedByDies.
var eighths = map[string][]string{
	"die":  {"xcds", "hbm.stacks"},
	"thin": {"cus_per_xcd", "l2.bytes", "l2.channels", "tlb.reach_bytes", "fabric.read_gbps", "fabric.write_gbps", "hbm.channels_per_stack"},
}

var sharedByDies = []string{"llc.bytes", "hbm.peak_gbps", "power.idle_w", "power.limit_w"}

// gpuFlag returns the --gpu for a whole GPU, for one die of it such as mi355x/die, or for an eighth of every die such as mi355x/thin.
func (w workspace) gpuFlag(name string) (string, error) {
	whole, cut, isCut := strings.Cut(name, "/")
	d, err := device.Load(whole)
	if err != nil || !isCut {
		return " --gpu " + name, err
	}
	values := map[string]float64{}
	for _, key := range slices.Concat(eighths[cut], sharedByDies) {
		p, err := d.Parameter(key)
		if err != nil {
			return "", err
		}
		values[key] = math.Round(p.Value / 8)
	}
	text, err := json.Marshal(map[string]any{"extends": whole, "parameters": values})
	if err != nil {
		return "", err
	}
	file := whole + "-" + cut + ".json"
	return " --gpu " + file, os.WriteFile(w.path(file), text, 0o600)
}
