// Package hiptest gives tests the real HIP headers and runtime, from folders that environment variables name.
package hiptest

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

func folder(t testing.TB, variable, what string) string {
	t.Helper()
	path := os.Getenv(variable)
	if path == "" || runtime.GOOS != "linux" {
		t.Skipf("set %s to %s", variable, what)
	}
	return path
}

// Include returns the folder that holds hip/hip_runtime.h.
func Include(t testing.TB) string {
	t.Helper()
	return folder(t, "CDNASIM_HIP_INCLUDE", "a folder with the HIP headers")
}

// ROCm returns the prefix that holds lib/libamdhip64.so and lib/amdgcn/bitcode.
func ROCm(t testing.TB) string {
	t.Helper()
	return folder(t, "CDNASIM_ROCM", "a prefix with libamdhip64 and the device libraries")
}

// NeedStandIn skips a test unless the stand-in for libamdhip64 can be built and loaded.
func NeedStandIn(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the stand-in needs Linux on x86-64")
	}
	testtool.Need(t, "cc")
}

// TorchPython returns a Python that has Triton and PyTorch.
func TorchPython(t testing.TB) string {
	t.Helper()
	python := testtool.TritonPython(t)
	if found := testtool.Run(t, python, "-c", "import importlib.util as u; print(bool(u.find_spec('torch')))"); found[0] != 'T' {
		t.Skip("set CDNASIM_TRITON_PYTHON to a Python that has a CPU build of PyTorch too")
	}
	return python
}

// CheckC fails the test unless a C file compiles against the real headers without a warning.
func CheckC(t testing.TB, path string, flags ...string) {
	t.Helper()
	testtool.Run(t, "cc", append(flags, "-std=gnu11", "-fsyntax-only", "-Wall", "-Werror", "-D__HIP_PLATFORM_AMD__", "-isystem", Include(t), path)...)
}

// Program compiles a HIP program and links it with the real runtime, as hipcc would.
func Program(t testing.TB, source, arch string, flags ...string) string {
	t.Helper()
	sdk, lib := t.TempDir(), filepath.Join(ROCm(t), "lib")
	if err := os.Symlink(Include(t), filepath.Join(sdk, "include")); err != nil {
		t.Fatal(err)
	}
	object, program := filepath.Join(sdk, "app.o"), filepath.Join(sdk, "app")
	testtool.Run(t, "clang++-22", append(flags, "-x", "hip", "-O2", "-gline-tables-only", "--offload-arch="+arch, "--rocm-path="+sdk,
		"--hip-version=7.1.0", "--rocm-device-lib-path="+filepath.Join(lib, "amdgcn", "bitcode"), "-c", source, "-o", object)...)
	// An old-style RPATH beats LD_LIBRARY_PATH, which makes this the harder case for a stand-in.
	testtool.Run(t, "clang++-22", object, "-L"+lib, "-lamdhip64", "-pthread", "-Wl,--disable-new-dtags,-rpath,"+lib, "-o", program)
	return program
}
