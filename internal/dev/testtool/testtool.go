// Package testtool gives tests the outside tools that serve as oracles, and skips them where a tool is absent.
package testtool

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/cdnasim/cdnasim/isa"
)

// Need returns the path of a program such as "llvm-mc-22". Without it the test is skipped,
// or fails if CDNASIM_REQUIRE_TOOLS is 1.
func Need(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err == nil {
		return path
	}
	if os.Getenv("CDNASIM_REQUIRE_TOOLS") == "1" {
		t.Fatalf("%s is not installed, and CDNASIM_REQUIRE_TOOLS is set", name)
	}
	t.Skipf("%s is not installed", name)
	return ""
}

// TritonPython returns the Python with Triton 3.6 that CDNASIM_TRITON_PYTHON names, or skips the test.
func TritonPython(t testing.TB) string {
	t.Helper()
	python := os.Getenv("CDNASIM_TRITON_PYTHON")
	if python == "" {
		t.Skip("set CDNASIM_TRITON_PYTHON to a Python that has Triton 3.6")
	}
	return python
}

// Run runs a tool and returns its standard output. The test fails if the tool does.
func Run(t testing.TB, name string, args ...string) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), Need(t, name), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, &stderr)
	}
	return out
}

// File writes data to a file of the given name in a new temporary folder, and returns its path.
func File(t testing.TB, name string, data []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// CompileHIP compiles HIP source, as kernel.hip, to a code object with clang-22 at -O3 and without ROCm's headers
// or libraries. Later flags win, so "-O0" or "-S" may be among them.
func CompileHIP(t testing.TB, arch isa.Arch, source string, flags ...string) []byte {
	t.Helper()
	Need(t, "ld.lld-22")
	in := File(t, "kernel.hip", []byte(source))
	args := append([]string{
		"-x", "hip", "--offload-arch=" + arch.String(), "--cuda-device-only", "--no-gpu-bundle-output",
		"-nogpulib", "-nogpuinc", "-O3",
	}, flags...)
	return produce(t, "clang-22", in, args...)
}

// Assemble turns assembly text into a linked code object with llvm-mc-22 and ld.lld-22.
func Assemble(t testing.TB, arch isa.Arch, source string) []byte {
	t.Helper()
	object := produce(t, "llvm-mc-22", File(t, "kernel.s", []byte(source)),
		"-triple=amdgcn-amd-amdhsa", "-mcpu="+arch.String(), "-filetype=obj")
	return produce(t, "ld.lld-22", File(t, "kernel.o", object), "-shared")
}

func produce(t testing.TB, tool, in string, args ...string) []byte {
	t.Helper()
	Run(t, tool, append(args, in, "-o", in+".out")...)
	data, err := os.ReadFile(in + ".out")
	if err != nil {
		t.Fatal(err)
	}
	return data
}
