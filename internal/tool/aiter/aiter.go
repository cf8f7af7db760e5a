// Package aiter builds launches of the hand-written GEMMs in a checkout of ROCm/aiter.
// They were written for real GPUs, so they test the simulator's values and its timing.
// The code objects are read from the checkout and are no part of this project.
package aiter

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/cdnasim/cdnasim/isa/hsaco"
	"github.com/cdnasim/cdnasim/launch"
)

// EnvVar names the environment variable that holds the folder of the checkout.
const EnvVar = "CDNASIM_AITER"

const (
	threads = 256
	// maxDimension keeps every size in a kernel's 32-bit arguments.
	maxDimension = 1 << 24
)

// gemm is a problem for one kernel: A is m by k, B is n by k, and the BF16 output is m by n.
type gemm struct {
	m, n, k int
	// shuffled says that B is stored in the order in which the kernel's waves load it.
	shuffled bool
}

// family is a set of kernels that share their arguments.
type family struct {
	prefix string
	// nStep and kStep divide N and K. An nStep of 0 stands for the tile's width.
	nStep, kStep int
	// masksColumns says that every kernel of the family is right when its tile does not divide N.
	masksColumns bool
	build        func(g gemm) *problem
}

var families = []family{
	{"I8gemm_bf16_perTokenI8_", 0, 128, false, int8Problem},
	{"f4gemm_bf16_per1x32Fp4_", 16, 256, false, fp4Problem},
	{"bf16gemm_bf16_tn_", 16, 64, true, bf16Problem},
}

var tilePattern = regexp.MustCompile(`_([1-9]\d{0,3})x([1-9]\d{0,3})[._]`)

// Launch returns a launch, without split-K, of the kernel in a file such as
// "hsa/gfx950/bf16gemm/bf16gemm_bf16_tn_256x256.co" under dir. Its buffers are generated
// only when they are read, and its Verify compares the output with a reference on the host.
// Verify is nil for an FP4 kernel whose tile does not divide N: some of those store past the end of each row.
func Launch(dir, file string, m, n, k int) (*launch.Launch, error) {
	name := filepath.Base(file)
	f, tileM, tileN, err := identify(name)
	if err != nil {
		return nil, err
	}
	nStep := cmp.Or(f.nStep, tileN)
	if min(m, n, k) < 1 || max(m, n, k) > maxDimension || n%nStep != 0 || k%f.kStep != 0 {
		return nil, fmt.Errorf("%s cannot take %dx%dx%d: use sizes from 1 to %d, with N a multiple of %d and K of %d",
			name, m, n, k, maxDimension, nStep, f.kStep)
	}
	code, kernel, err := open(filepath.Join(dir, filepath.FromSlash(file)))
	if err != nil {
		return nil, err
	}
	g := gemm{m, n, k, strings.Contains(strings.ToLower(name), "_bpreshuffle")}
	p := f.build(g)
	l := &launch.Launch{
		Name:   fmt.Sprintf("%s %dx%dx%d", strings.TrimSuffix(name, ".co"), m, n, k),
		Code:   code,
		Kernel: kernel,
		Grid:   [3]int{roundUp(n, tileN) / tileN, roundUp(m, tileM) / tileM, 1},
		Block:  [3]int{threads, 1, 1},
		Args:   padded(p.args, kernel.KernargBytes),
		FLOPs:  2 * float64(m) * float64(n) * float64(k),
	}
	if f.masksColumns || n%tileN == 0 {
		l.Verify = func(read func(int) ([]byte, error)) error { return p.verify(g, read) }
	}
	return l, nil
}

func identify(name string) (f family, tileM, tileN int, err error) {
	tile := tilePattern.FindStringSubmatch(name)
	var prefixes []string
	for _, f := range families {
		if tile != nil && strings.HasPrefix(name, f.prefix) {
			tileM, _ = strconv.Atoi(tile[1])
			tileN, _ = strconv.Atoi(tile[2])
			return f, tileM, tileN, nil
		}
		prefixes = append(prefixes, f.prefix+"*")
	}
	return family{}, 0, 0, fmt.Errorf("the arguments of %s are not known: use one of %s", name, strings.Join(prefixes, ", "))
}

func open(path string) (*hsaco.Object, *hsaco.Kernel, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, nil, fmt.Errorf("%w: give the folder of a checkout of ROCm/aiter", err)
	}
	code, err := hsaco.Parse(data)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	kernel, err := code.Kernel("")
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return code, kernel, nil
}

// padded adds a zero for every dword of the kernel's arguments that args leave unset.
func padded(args []launch.Arg, bytes int) []launch.Arg {
	set := map[int]bool{}
	for _, arg := range args {
		set[arg.Offset] = true
		set[arg.Offset+4] = arg.Buffer != nil
	}
	for offset := 0; offset+4 <= bytes; offset += 4 {
		if !set[offset] {
			args = append(args, integer(offset, "", 0))
		}
	}
	return args
}

func roundUp(n, step int) int { return (n + step - 1) / step * step }
