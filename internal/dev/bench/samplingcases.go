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
	{"uneven", "mi300x/die", unevenKernel + "ragged_filter --grid 11000 --arg buf:@sequences.raw --arg buf:f32:2m --arg buf:f32:3m"},
	{"uneven", "mi300x/thin", unevenKernel + "push_ranks --grid 18000 --arg buf:@rows.raw --arg buf:i32:32m:below:30000 --arg buf:u32:30000"},
	{"uneven", "mi355x/die", unevenKernel + "partial_update --grid 30000 --arg buf:f32:60m --arg buf:f32:8m --arg u32:2000 --arg u32:9000"},
	{"uneven", "mi355x/thin", unevenKernel + "periodic --grid 34000 --arg buf:f32:9m --arg u32:64 --arg i32:5"},
	{"uneven", "mi355x/die", unevenKernel + "periodic --grid 38000 --arg buf:f32:10m --arg u32:9001 --arg i32:90"},
	{"uneven", "mi355x/thin", unevenKernel + "binary_search --grid 32768 --arg buf:@popular.raw --arg buf:i32:256k:iota --arg buf:i32:8m --arg i32:262144"},
	{"uneven", "mi355x/die", unevenKernel + "skewed_histogram --grid 52000 --arg buf:u32:13m:random --arg buf:u32:64k --arg u32:41000 --arg u32:41900"},
	{"uneven", "mi300x/die", unevenKernel + "embedding_bag --grid 26000 --arg buf:@popular.raw --arg buf:f32:256m --arg buf:f32:8m"},
	{"uneven", "mi355x/thin", unevenKernel + "masked_blocks --grid 31000 --arg buf:@mask.raw --arg buf:f32:9m --arg buf:f32:9m"},
	{"uneven", "mi355x/die", unevenKernel + "growing_set --grid 128 --arg buf:f32:32m --arg buf:f32:32k --arg i32:1700"},
	{"uneven", "mi300x/die", "attention --batch 24 --heads 8 --kv-heads 2 --seq 2048 --causal"},
	{"uneven", "mi355x", unevenKernel + "periodic --grid 150000 --arg buf:f32:37m --arg u32:255 --arg i32:4"},
	{"even", "mi300x/thin", unevenKernel + "streamed_product --grid 14000 --arg buf:f32:84m --arg buf:f32:6k --arg buf:f32:4m --arg i32:24"},
	{"even", "mi355x/thin", unevenKernel + "bodies --grid 32 --arg buf:f32:96k:random --arg buf:f32:8k --arg i32:90000"},
	{"even", "mi355x/die", unevenKernel + "stencil --grid 140000 --arg buf:f32:35m --arg buf:f32:35m --arg i32:3000"},
	{"even", "mi300x/die", "gemm --m 4864 --n 6144 --k 7168 --dtype fp8"},
	{"even", "mi355x/die", "gemm --m 7168 --n 4096 --k 3584"},
	{"even", "mi300x/die", "gemm --m 512 --n 4864 --k 45056 --split-k 1"},
	{"even", "mi355x/die", "attention --batch 2 --heads 2 --seq 14336 --head-dim 64"},
	{"even", "mi300x/die", "rmsnorm --batch 7 --seq 4096 --hidden 4096"},
	{"even", "mi300x/die", "stream --op write --bytes 512MiB"},
	{"even", "mi355x", "gemm --m 8192 --n 4096 --k 40960 --dtype fp8 --split-k 1"},
}

// writeTables writes the integers that make the launches uneven.
func (w workspace) writeTables() error {
	chance := rand.New(rand.NewPCG(9, 10))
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
