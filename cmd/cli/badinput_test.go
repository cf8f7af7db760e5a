package cli

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sampleKernel wraps instructions in a kernel that takes a pointer and an integer.
func sampleKernel(body string) string {
	return ".text\n.globl k\n.p2align 8\n.type k,@function\nk:\n" + body + `
s_endpgm
.rodata
.p2align 6
.amdhsa_kernel k
.amdhsa_user_sgpr_kernarg_segment_ptr 1
.amdhsa_kernarg_size 12
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr 8
.amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - .name: k
    .symbol: k.kd
    .args:
      - {.name: out, .offset: 0, .size: 8, .value_kind: global_buffer, .address_space: global}
      - {.name: n, .offset: 8, .size: 4, .value_kind: by_value}
    .kernarg_segment_size: 12
    .max_flat_workgroup_size: 256
.end_amdgpu_metadata
`
}

func writeBadInputs(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	succeed(t, "gen", "gemm", "--gpu", "mi355x", "-o", "gfx950.hsaco")
	code, err := os.ReadFile("gfx950.hsaco")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"store.s":   sampleKernel("s_load_dwordx2 s[2:3], s[0:1], 0\nv_lshlrev_b32 v1, 2, v0\ns_waitcnt 0\nglobal_store_dword v1, v0, s[2:3]"),
		"spin.s":    sampleKernel("again:\ns_branch again"),
		"typo.s":    sampleKernel("v_ad_f32 v0, v0, v0"),
		"cut.hsaco": string(code[:len(code)/2]), "empty.hsaco": "", "photo.png": "\x89PNG\r\n\x1a\n", "k.hip": "void f();",
		"cut.npy":     "\x93NUMPY\x01\x00\x76\x00{'descr'",
		"typo.jsonl":  `{"target": "gemm", "option": {}}`,
		"later.jsonl": `{"schema": 9, "target": "gemm"}`,
		"two.jsonl":   `{"name": "a", "target": "gemm"}` + "\n" + `{"name": "b", "target": "gemm"}`,
		"lost.jsonl":  `{"target": "gemm"}` + "\n" + `{"target": "lost.hsaco"}`,
		"loop.jsonl":  `{"target": "loop.jsonl"}`,
		"a.json":      `{"schema": 1, "version": "0.1.0", "gpu": "MI300X", "time_us": 1}`,
		"b.json":      `{"schema": 1, "version": "0.0.9", "gpu": "MI300X", "time_us": 1}`,
		"other.json":  `{"schema": 1}`,
		"huge.json":   `{"extends": "mi300x", "parameters": {"cus_per_xcd": 1000000}}`,
		"key.json":    `{"extends": "mi300x", "parameters": {"l2.byts": 1}}`,
		"text.json":   `{"extends": "mi300x", "parameters": {"xcds": "many"}}`,
		"later.json":  `{"schema": 9, "extends": "mi300x"}`,
		"quoted.json": `{"schema": 1, "runs": [{"schema": 1, "cycles": "12"}]}`,
		"found.json":  `{"schema": 1, "findings": {}}`,
		"triton.s":    sampleKernel(""), "triton.json": `{"num_warps": "4"}`,
		"x.npz":    "PK",
		"cut.json": `{"extends": "mi300x",`,
	} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

const oneWave = " --grid 1 --block 64 "

// badInputs are command lines with their exit status and a part of their message.
var badInputs = []struct {
	line    string
	status  int
	message string
}{
	{"runn gemm", 2, "Did you mean this?\n\trun"},
	{"run", 2, "an argument is missing"},
	{"run gemm 512", 2, `unexpected argument "512"`},
	{"run gmem", 2, `did you mean "gemm"`},
	{"run gemm --verfy", 2, "did you mean --verify"},
	{"run gemm -size 512", 2, "did you mean --size"},
	{"run gemm --size", 2, "needs an argument"},
	{"run gemm --size big", 2, "big"},
	{"run gemm --size -4", 2, "-4"},
	{"run gemm --dtype bf17", 2, "bf16"},
	{"run gemm --dtype mxfp4", 2, "mxfp4"},
	{"run gemm --tile 1024x1024x64", 2, "1024x1024x64"},
	{"run gemm --order windw:4", 2, "window"},
	{"run gemm --order mine.csv", 2, "write file:mine.csv"},
	{"run gemm --gpu gfx950", 2, "such as mi355x"},
	{"run gemm --html --profile", 2, "a file's name is missing before --profile"},
	{"run gemm --trace-cu 1:3", 2, "need --trace FILE or --html FILE"},
	{"run gemm --causal", 2, "causal"},
	{"run gemm --grid 4", 2, "--grid is for launching a file"},
	{"run gemm --gpu mi300", 2, `did you mean "mi300x"`},
	{"run gemm --gpu absent.json", 2, "absent.json"},
	{"run gemm --launches 0", 2, "--launches must be from 1"},
	{"run gemm --launches many", 2, "--launches takes a whole number"},
	{"run gemm --clock-mhz 2.1", 2, "--clock-mhz must be from 10"},
	{"run gemm --clock-mhz NaN", 2, "--clock-mhz must be from 10"},
	{"run gemm --threads -1", 2, "--threads must be from 1"},
	{"run gemm --max-cycles 0", 2, "--max-cycles must be at least 1"},
	{"run gemm --data zero", 2, `did you mean "zeros"`},
	{"run gemm --html absent/r.html", 2, "the folder absent does not exist"},
	{"run gemm --trace .", 2, "it is a folder"},
	{"run gemm --trace t.json --trace-cu 8:0", 2, "from 0:0 to 7:37"},
	{"run gemm --trace t.json --trace-events 0", 2, "--trace-events must be from 1"},
	{"run gemm --save c.npy", 2, "write N=FILE"},
	{"run absent.hsaco", 2, "cannot read absent.hsaco"},
	{"run .", 2, "it is a folder"},
	{"run empty.hsaco", 2, "the file is empty"},
	{"run cut.hsaco", 2, "truncated"},
	{"run photo.png", 2, "not a code object"},
	{"run k.hip", 2, "HIP source: compile it first"},
	{"run gfx950.hsaco --gpu mi300x", 2, "pass --gpu mi355x"},
	{"run typo.s", 2, "typo.s:6:1"},
	{"run store.s", 2, "give --grid (in workgroups) and --block"},
	{"run store.s --kernel j", 2, `no kernel "j"`},
	{"run store.s --size 4", 2, "--size is an option of the library's kernels"},
	{"run store.s --grid 0 --block 64", 2, "--grid: "},
	{"run store.s --grid 1 --block 1,2,3,4", 2, "--block: "},
	{"run store.s --grid 1 --block 512", 2, "compiled for at most 256"},
	{"run store.s --grid 4000000000 --block 64", 2, "past the limit"},
	{"run store.s" + oneWave + "--arg null", 2, "cdnasim run store.s --grid 1 --block 64 --arg buf:f32:64 --arg i32:64"},
	{"run store.s" + oneWave + "--arg i32:1 --arg null", 2, "must be a pointer"},
	{"run store.s" + oneWave + "--arg null --arg 5", 2, "as in i32:5"},
	{"run store.s" + oneWave + "--arg null --arg i32:5000000000", 2, "does not fit in i32"},
	{"run store.s" + oneWave + "--arg buf:@cut.npy --arg i32:1", 2, "cut.npy: the NumPy header is truncated"},
	{"run store.s" + oneWave + "--arg buf:f32:1e14 --arg i32:1", 2, "past the limit of 1 TiB"},
	{"run store.s" + oneWave + "--arg buf:f32:1e11 --arg i32:1", 2, "memory"},
	{"run store.s" + oneWave + "--arg null --arg i32:1 --lds 70000", 2, "LDS"},
	{"run store.s" + oneWave + "--arg buf:f32:64 --arg i32:1 --save 1=n.npy", 2, "names a buffer (here: 0)"},
	{"run store.s" + oneWave + "--arg buf:f32:64 --arg i32:1 --verify", 2, "--verify needs a library kernel"},
	{"run store.s" + oneWave + "--arg null --arg i32:1", 1, "global_store_dword"},
	{"run spin.s" + oneWave + "--arg null --arg i32:1 --max-cycles 10000", 1, "s_branch"},
	{"run typo.jsonl", 2, `typo.jsonl:1: unknown key "option": did you mean "options"`},
	{"run later.jsonl", 2, "schema 9"},
	{"run lost.jsonl", 2, "lost.jsonl:2: cannot read lost.hsaco"},
	{"run loop.jsonl", 2, "cannot name another launch file"},
	{"run two.jsonl --html r.html", 2, "2 launches (a, b): pick one with --kernel"},
	{"run two.jsonl --kernel c", 2, "choose from a, b"},
	{"run two.jsonl --grid 4", 2, "does not apply to a launch file"},
	{"gen gemm", 2, "say where to write with -o"},
	{"gen gemm -o k.txt", 2, "end its name in .hsaco, .s or .jsonl"},
	{"gen store.s -o k.s", 2, "unknown library kernel"},
	{"gpus h100", 2, "h100"},
	{"kernels atention", 2, `did you mean "attention"`},
	{"occupancy", 2, "give a TARGET, or numbers"},
	{"occupancy --vgprs 600", 2, "600 VGPRs do not fit"},
	{"occupancy --vgprs 300", 2, "includes the AGPRs"},
	{"occupancy --lds much", 2, "such as 4096 or 32K"},
	{"occupancy --lds 100000", 2, "LDS do not fit"},
	{"diff a.json", 2, "an argument is missing"},
	{"diff a.json other.json", 2, `other.json is not the output of "cdnasim run --json"`},
	{"diff a.json gfx950.hsaco", 2, "not a text file"},
	{"diff a.json quoted.json", 2, `quoted.json is not the output of "cdnasim run --json": "runs[0].cycles" must be a whole number, not the text "12"`},
	{"check gemm --baseline found.json", 2, `found.json is not a usable baseline: "findings" must be a list, not an object`},
	{"run triton.s", 2, `triton.json is not valid Triton metadata: "num_warps" must be a whole number`},
	{"run store.s" + oneWave + "--arg buf:@x.npz --arg i32:1", 2, "x.npz is a NumPy archive"},
	{"run store.s" + oneWave + "--arg buf:f32:64 --arg i32:1 --save 0=x.csv", 2, "end its name in .npy"},
	{"diff a.json b.json", 2, "different simulator versions"},
	{"diff a.json a.json --max-slowdown 2", 2, "such as 2%"},
	{"run gemm --gpu huge.json", 2, "give a value from 1 to"},
	{"run gemm --gpu key.json", 2, `did you mean "l2.bytes"`},
	{"run gemm --gpu text.json", 2, `"many" is not a number`},
	{"run gemm --gpu later.json", 2, "schema 9"},
	{"run gemm --gpu cut.json", 2, "cut short"},
	{"run gemm --size 1000000000", 2, "N and K 1 to 2097152"},
	{"run gemm --size 1000000", 2, "the matrices take 6000 GB"},
	{"run gemm --order file:absent.csv", 2, "absent.csv"},
	{"run attention --seq 100000000", 2, "is outside 1 to"},
	{"run attention --heads 7 --kv-heads 2", 2, "does not divide"},
	{"run decode --page 5", 2, "not a multiple of 16"},
	{"run layernorm --hidden 99999", 2, "up to 12288"},
	{"run rotary --batch 1000000000", 2, "is outside 1 to"},
	{"run stream --bytes 1000TiB", 2, "from 1 byte to 1 TiB"},
	{"run chase --bytes 100GiB", 2, "is outside 1 to"},
	{"run mfma --ilp 1000", 2, "the nearest that works"},
	{"banks", 2, "describe the access"},
	{"banks --tile 1000000x1000000", 2, "the LDS of MI300X holds 64 KiB"},
	{"banks --tile 64", 2, "write ROWSxCOLUMNS"},
	{"banks --tile 64x64 --instruction ds_red_b32", 2, `did you mean "ds_read_b32"`},
	{"banks --tile 64x64 --pattern rwo", 2, `did you mean "row"`},
	{"banks --addresses 0,x", 2, `lane 1: "x" is not a byte address`},
	{"banks --tile 64x64 --plot a.gif", 2, ".png, .svg or .pdf"},
	{"check gemm --cover many", 2, "--cover takes a count"},
	{"check gemm --ignore race", 2, `did you mean "lds-race"`},
	{"check gemm --baseline key.json", 2, "not a usable baseline"},
	{"disasm key.json", 2, "a device file goes after --gpu"},
	{"disasm gemm -o absent/k.s", 2, "the folder absent does not exist"},
	{"validate --from absent.json", 2, "cannot read absent.json"},
	{"validate --published --rows zzz", 2, "no published row matches"},
	{"validate --timeout 0s", 2, "--timeout must be a time"},
	{"validate --device -1", 2, "--device counts from 0"},
	{"calibrate --from key.json", 2, "this is not a recording"},
	{"exec", 2, "an argument is missing"},
	{"locality gemm --order chiplit:8:64", 2, `did you mean "chiplet"`},
	{"locality gemm --plot p.jpg", 2, ".png, .svg or .pdf"},
	{"locality gemm --plot p.png --plot-size 1x900", 2, "from 2 to 50 inches"},
	{"locality gemm --size 256 --plot p.png --panel search", 2, "needs --search"},
	{"locality gemm --size 256 --tiles 2x2", 2, "--tiles is for your own code"},
	{"locality gemm --windows 0", 2, "above 0"},
	{"locality gemm --search --windows 1..1000000", 2, "more than 100000 values"},
	{"locality stream --op read --bytes 1MiB --tiles 3x3", 2, "does not match the grid"},
	{"sweep gemm --size 9..1", 2, "ends before it starts"},
	{"sweep gemm --size {n}", 2, "--vary n=LIST"},
	{"sweep gemm --set l2.byte=1", 2, `did you mean "l2.bytes"`},
	{"sweep gem --size 64,128", 2, `did you mean "gemm"`},
	{"sweep gemm --size 64 128", 2, `unknown kernel "128"`},
	{"sweep gemm absent.hsaco", 2, "cannot read absent.hsaco"},
	{"sweep gemm --gpu mi300x,mi35x", 2, `unknown GPU "mi35x"`},
	{"sweep gemm --vary n=64,128", 2, "no setting uses the variable n"},
	{"sweep gemm --set l2.bytes", 2, "such as l2.bytes=4194304"},
	{"sweep gemm --sort t", 2, "time_us or tflops"},
	{"sweep gemm --shard 0/4", 2, "from 1 to N"},
	{"sweep gemm --slurm 2", 2, "need -o FILE"},
	{"sweep gemm --sort tflips", 2, `did you mean "tflops"`},
	{"sweep gemm -o rows.txt", 2, ".jsonl or .csv"},
	{"sweep gemm --size 1..100000000", 2, "more than 100000 values"},
	{"sweep gemm --m 1..1000 --n 1..1000 --k 1..1000", 2, "more than 100000 configurations"},
	{"sweep gemm --size 256 --format xml", 2, `unknown format "xml"`},
	{"sweep gemm --size 256 --shard 3/2 -o s.csv", 2, "want I/N"},
	{"tune rotary", 2, "cdnasim sweep"},
	{"tune gemm --finalists 0", 2, "--finalists must be from 1"},
	{"completion tcsh", 2, `unknown shell "tcsh"`},
}

func TestBadInput(t *testing.T) {
	writeBadInputs(t)
	for _, bad := range badInputs {
		got := invoke(t, strings.Fields(bad.line)...)
		assert.Equal(t, bad.status, got.status, "%s\n%s", bad.line, got.stderr)
		assert.Contains(t, got.stderr, bad.message, bad.line)
		assert.Empty(t, got.stdout, bad.line)
	}
}
