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
	{"uneven", "mi300x/thin", unevenKernel + "sparse_rows --grid 24576 --arg buf:@rows.raw --arg buf:i32:32m:below:2048 --arg buf:f32:32m --arg buf:f32:2048 --arg buf:f32:6m"},
	{"uneven", "mi355x/thin", unevenKernel + "ragged_sum --grid 12000 --arg buf:@sequences.raw --arg buf:f32:512m --arg buf:f32:3m"},
	{"uneven", "mi300x/die", unevenKernel + "embedding_bag --grid 32768 --arg buf:@popular.raw --arg buf:f32:256m --arg buf:f32:8m"},
	{"uneven", "mi355x/die", unevenKernel + "triangular --grid 14336 --arg buf:f32:196m --arg buf:f32:14k --arg buf:f32:4m --arg i32:14336"},
	{"uneven", "mi300x/thin", unevenKernel + "mandelbrot --grid 16384 --arg buf:i32:4m --arg i32:2048 --arg i32:200"},
	{"uneven", "mi355x/thin", unevenKernel + "masked_blocks --grid 40000 --arg buf:@mask.raw --arg buf:f32:10m --arg buf:f32:10m"},
	{"uneven", "mi300x/thin", unevenKernel + "skewed_histogram --grid 40000 --arg buf:u32:10m:random --arg buf:u32:64k --arg u32:17000 --arg u32:18500"},
	{"uneven", "mi355x/thin", unevenKernel + "butterfly --grid 64 --arg buf:f32:16k --arg i32:2500"},
	{"uneven", "mi300x/thin", unevenKernel + "growing_set --grid 80 --arg buf:f32:20m --arg buf:f32:20k --arg i32:2000"},
	{"uneven", "mi300x/die", "attention --batch 12 --heads 16 --kv-heads 4 --seq 2304 --causal"},
	{"uneven", "mi355x/thin", "decode --batch 384 --min-seq 64 --seq 2048 --split-kv 1"},
	{"uneven", "mi355x/die", "moe --tokens 4096 --experts 32 --top-k 4 --hidden 2048 --intermediate 1024 --imbalance 16"},
	{"uneven", "mi300x", unevenKernel + "masked_blocks --grid 160000 --arg buf:@mask.raw --arg buf:f32:40m --arg buf:f32:40m"},
	{"uneven", "mi355x", unevenKernel + "triangular --grid 28672 --arg buf:f32:784m --arg buf:f32:28k --arg buf:f32:7m --arg i32:28672"},
	{"even", "mi300x/thin", unevenKernel + "stencil --grid 196608 --arg buf:f32:49m --arg buf:f32:49m --arg i32:8192"},
	{"even", "mi355x/thin", unevenKernel + "bodies --grid 128 --arg buf:f32:32k:random --arg buf:f32:32k --arg i32:20000"},
	{"even", "mi300x/die", "gemm --m 5120 --n 4864 --k 3072"},
	{"even", "mi355x/die", "gemm --m 4608 --n 7168 --k 7168 --dtype fp8"},
	{"even", "mi300x/die", "gemm --m 1280 --n 1536 --k 40960 --dtype int8 --split-k 1"},
	{"even", "mi355x/die", "attention --batch 3 --heads 24 --seq 3072"},
	{"even", "mi300x/thin", "rmsnorm --batch 12 --seq 2048 --hidden 7168"},
	{"even", "mi355x/thin", "stream --op triad --bytes 448MiB"},
	{"even", "mi300x", "gemm --m 10240 --n 12288 --k 4096"},
	{"even", "mi355x", "attention --batch 8 --heads 32 --kv-heads 8 --seq 3072"},
}

// writeTables writes the integers that make the launches uneven.
func (w workspace) writeTables() error {
	chance := rand.New(rand.NewPCG(1, 2))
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
