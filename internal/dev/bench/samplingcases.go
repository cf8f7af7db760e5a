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
	{"uneven", "mi355x/thin", unevenKernel + "push_ranks --grid 24576 --arg buf:@rows.raw --arg buf:i32:32m:below:100000 --arg buf:u32:100000"},
	{"uneven", "mi300x/die", unevenKernel + "partial_update --grid 24000 --arg buf:f32:48m --arg buf:f32:6m --arg u32:9000 --arg u32:13000"},
	{"uneven", "mi355x/thin", unevenKernel + "periodic --grid 30000 --arg buf:f32:8m --arg u32:1001 --arg i32:150"},
	{"uneven", "mi300x/thin", unevenKernel + "periodic --grid 24000 --arg buf:f32:8m --arg u32:8 --arg i32:4"},
	{"uneven", "mi355x/die", unevenKernel + "binary_search --grid 24576 --arg buf:@popular.raw --arg buf:i32:1m:iota --arg buf:i32:6m --arg i32:1048576"},
	{"uneven", "mi355x/die", unevenKernel + "skewed_histogram --grid 36000 --arg buf:u32:10m:random --arg buf:u32:64k --arg u32:6000 --arg u32:6700"},
	{"uneven", "mi300x/die", unevenKernel + "ragged_sum --grid 9000 --arg buf:@sequences.raw --arg buf:f32:512m --arg buf:f32:3m"},
	{"uneven", "mi355x/thin", unevenKernel + "embedding_bag --grid 24576 --arg buf:@popular.raw --arg buf:f32:256m --arg buf:f32:8m"},
	{"uneven", "mi300x/die", unevenKernel + "masked_blocks --grid 30000 --arg buf:@mask.raw --arg buf:f32:10m --arg buf:f32:10m"},
	{"uneven", "mi355x/die", unevenKernel + "growing_set --grid 64 --arg buf:f32:16m --arg buf:f32:16k --arg i32:3000"},
	{"uneven", "mi355x/die", "attention --batch 20 --heads 16 --kv-heads 2 --seq 1536 --causal"},
	{"uneven", "mi300x/die", "decode --batch 256 --min-seq 256 --seq 1536 --kv-dtype fp8 --split-kv 1"},
	{"uneven", "mi355x", unevenKernel + "periodic --grid 100000 --arg buf:f32:25m --arg u32:40001 --arg i32:60"},
	{"uneven", "mi300x", unevenKernel + "skewed_histogram --grid 150000 --arg buf:u32:40m:random --arg buf:u32:64k --arg u32:100000 --arg u32:100400"},
	{"even", "mi355x/die", unevenKernel + "stencil --grid 131072 --arg buf:f32:33m --arg buf:f32:33m --arg i32:4096"},
	{"even", "mi300x/die", unevenKernel + "bodies --grid 38 --arg buf:f32:64k:random --arg buf:f32:32k --arg i32:60000"},
	{"even", "mi300x/die", "gemm --m 2560 --n 9728 --k 2048 --dtype fp8"},
	{"even", "mi355x/die", "gemm --m 6144 --n 4096 --k 4096"},
	{"even", "mi355x/die", "gemm --m 1024 --n 2048 --k 32768 --order row --split-k 1"},
	{"even", "mi300x/die", "attention --batch 10 --heads 16 --seq 1536"},
	{"even", "mi355x/die", "rmsnorm --batch 10 --seq 2048 --hidden 5120"},
	{"even", "mi300x/die", "stream --op copy --bytes 384MiB"},
	{"even", "mi355x", "gemm --m 8192 --n 16384 --k 4096 --dtype fp8"},
	{"even", "mi300x", "layernorm --batch 24 --seq 4096 --hidden 2048"},
}

// writeTables writes the integers that make the launches uneven.
func (w workspace) writeTables() error {
	chance := rand.New(rand.NewPCG(3, 4))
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
