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
	{"uneven", "mi300x/thin", unevenKernel + "ragged_filter --grid 10000 --arg buf:@sequences.raw --arg buf:f32:2m --arg buf:f32:3m"},
	{"uneven", "mi355x/die", unevenKernel + "push_ranks --grid 20480 --arg buf:@rows.raw --arg buf:i32:32m:below:900 --arg buf:u32:900"},
	{"uneven", "mi300x/thin", unevenKernel + "partial_update --grid 27000 --arg buf:f32:54m --arg buf:f32:7m --arg u32:4000 --arg u32:6500"},
	{"uneven", "mi355x/die", unevenKernel + "periodic --grid 32000 --arg buf:f32:8m --arg u32:97 --arg i32:12"},
	{"uneven", "mi300x/die", unevenKernel + "periodic --grid 30000 --arg buf:f32:8m --arg u32:17777 --arg i32:400"},
	{"uneven", "mi300x/die", unevenKernel + "binary_search --grid 28672 --arg buf:@popular.raw --arg buf:i32:2m:iota --arg buf:i32:7m --arg i32:2097152"},
	{"uneven", "mi300x/die", unevenKernel + "skewed_histogram --grid 48000 --arg buf:u32:12m:random --arg buf:u32:64k --arg u32:22000 --arg u32:23200"},
	{"uneven", "mi300x/thin", unevenKernel + "embedding_bag --grid 30720 --arg buf:@popular.raw --arg buf:f32:256m --arg buf:f32:8m"},
	{"uneven", "mi355x/die", unevenKernel + "masked_blocks --grid 34000 --arg buf:@mask.raw --arg buf:f32:9m --arg buf:f32:9m"},
	{"uneven", "mi355x/thin", unevenKernel + "growing_set --grid 96 --arg buf:f32:24m --arg buf:f32:24k --arg i32:2200"},
	{"uneven", "mi355x/die", "attention --batch 18 --heads 12 --kv-heads 3 --seq 2048 --causal"},
	{"uneven", "mi300x", unevenKernel + "periodic --grid 180000 --arg buf:f32:44m --arg u32:608 --arg i32:3"},
	{"even", "mi355x/die", unevenKernel + "streamed_product --grid 9000 --arg buf:f32:108m --arg buf:f32:12k --arg buf:f32:3m --arg i32:48"},
	{"even", "mi300x/thin", unevenKernel + "bodies --grid 40 --arg buf:f32:72k:random --arg buf:f32:10k --arg i32:70000"},
	{"even", "mi355x/thin", unevenKernel + "stencil --grid 100000 --arg buf:f32:25m --arg buf:f32:25m --arg i32:1024"},
	{"even", "mi300x/die", "gemm --m 4096 --n 4864 --k 6144 --dtype int8"},
	{"even", "mi355x/die", "gemm --m 3072 --n 8192 --k 5120"},
	{"even", "mi355x/thin", "gemm --m 2048 --n 1024 --k 36864 --split-k 1"},
	{"even", "mi300x/die", "attention --batch 1 --heads 3 --seq 12288"},
	{"even", "mi355x/die", "layernorm --batch 9 --seq 4096 --hidden 3072"},
	{"even", "mi355x/die", "stream --op triad --bytes 320MiB"},
	{"even", "mi355x", "gemm --m 4096 --n 4096 --k 53248 --split-k 1"},
}

// writeTables writes the integers that make the launches uneven.
func (w workspace) writeTables() error {
	chance := rand.New(rand.NewPCG(7, 8))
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
