package hip

import (
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
)

// assertions is a C file that compiles only if the binding agrees with the headers.
type assertions struct{ strings.Builder }

func (a *assertions) equal(expression string, value any) {
	fmt.Fprintf(a, "_Static_assert(%s == %d, %[1]q);\n", expression, value)
}

func (a *assertions) check(t *testing.T) {
	source := "#include <stddef.h>\n#include <stdint.h>\n#include <hip/hip_runtime_api.h>\n" + a.String()
	hiptest.CheckC(t, testtool.File(t, "assertions.c", []byte(source)))
}

func TestConstantsAndOffsetsMatchTheHeaders(t *testing.T) {
	var a assertions
	for status, text := range Statuses {
		a.equal(text.Name, int(status))
	}
	for name, f := range PropertyFields {
		a.equal("offsetof(hipDeviceProp_tR0600, "+name+")", f.Offset)
		a.equal("sizeof(((hipDeviceProp_tR0600 *)0)->"+name+")", f.Size)
	}
	for expression, value := range map[string]any{
		"sizeof(hipDeviceProp_tR0600)": len(Properties{}), "sizeof(hipError_t)": 4, "sizeof(void *[5])": reflect.TypeFor[launchExtra]().Size(),
		"hipDeviceAttributeWallClockRate": WallClockRate, "hipDeviceAttributeNumberOfXccs": NumberOfXCCs,
		"hipMemcpyHostToHost": HostToHost, "hipMemcpyHostToDevice": HostToDevice, "hipMemcpyDeviceToHost": DeviceToHost,
		"hipMemcpyDeviceToDevice": DeviceToDevice, "hipMemcpyDefault": CopyDefault, "hipMemcpyDeviceToDeviceNoCU": DeviceToDeviceNoCU,
		"hipEventDisableTiming": EventDisableTiming, "hipEventDisableSystemFence": EventDisableSystemFence, "hipHostMallocDefault": 0,
		"(size_t)HIP_LAUNCH_PARAM_BUFFER_POINTER": ParamBufferPointer, "(size_t)HIP_LAUNCH_PARAM_BUFFER_SIZE": ParamBufferSize,
		"(size_t)HIP_LAUNCH_PARAM_END": ParamEnd,
	} {
		a.equal(expression, value)
	}
	a.check(t)
}

func signature(field reflect.StructField) (name, params string) {
	name, params, _ = strings.Cut(strings.TrimSuffix(field.Tag.Get("c"), ")"), "(")
	return name, params
}

// Each C signature must be the header's, and each Go parameter as wide as the C one, as must what it points to.
func TestSignaturesMatchTheHeaders(t *testing.T) {
	var a assertions
	for field := range reflect.TypeFor[api]().Fields() {
		name, params := signature(field)
		if field.Name != "Launch" {
			a.equal(fmt.Sprintf("__builtin_types_compatible_p(__typeof__(%s), hipError_t(%s))", name, params), 1)
		}
		kinds := strings.Split(params, ", ")
		if params == "void" {
			kinds = nil
		}
		require.Len(t, kinds, field.Type.NumIn(), name)
		for i, kind := range kinds {
			in := field.Type.In(i)
			if in.Kind() == reflect.String {
				assert.Equal(t, "const char *", kind)
				continue
			}
			a.equal("sizeof("+kind+")", in.Size())
			if in.Kind() == reflect.Pointer && kind != "const void *" && in.Elem() != reflect.TypeFor[launchExtra]() {
				a.equal("sizeof(*("+kind+")0)", in.Elem().Size())
			}
		}
	}
	a.check(t)
}

// The launch is declared in a header that not every package has, but its mangled name in the real library spells its signature.
func TestLaunchSignatureMatchesTheRealLibrary(t *testing.T) {
	field, _ := reflect.TypeFor[api]().FieldByName("Launch")
	name, params := signature(field)
	source := fmt.Sprintf("#include <stdint.h>\n#include <hip/hip_runtime_api.h>\nhipError_t %s(%s) { return hipSuccess; }", name, params)
	assembly := testtool.Run(t, "clang++-22", "-S", "-o-", "-D__HIP_PLATFORM_AMD__", "-I", hiptest.Include(t), testtool.File(t, "launch.cpp", []byte(source)))
	assert.Contains(t, string(assembly), MangledLaunch+":")

	library, err := elf.Open(filepath.Join(hiptest.ROCm(t), "lib", "libamdhip64.so"))
	require.NoError(t, err)
	defer library.Close()
	names, err := library.Section(".dynstr").Data()
	require.NoError(t, err)
	assert.True(t, strings.Contains(string(names), MangledLaunch+"\x00"))
}

func TestRealLibraryBindsAndFindsNoDevice(t *testing.T) {
	if _, err := os.Stat("/dev/kfd"); err == nil {
		t.Skip("this machine has a GPU")
	}
	t.Setenv("ROCM_PATH", hiptest.ROCm(t))
	r, err := load(candidates(""))
	require.NoError(t, err)
	assert.False(t, r.Simulated)
	var version int32
	assert.Equal(t, Success, r.api.RuntimeVersion(&version))
	assert.GreaterOrEqual(t, version, int32(60_000_000))

	_, err = Open("", 0)
	assert.ErrorIs(t, err, ErrUnavailable)
	assert.ErrorIs(t, err, NoDevice)
	assert.ErrorContains(t, err, "/dev/kfd is missing")
}

func TestWrongLibraryIsNamed(t *testing.T) {
	hiptest.NeedStandIn(t)
	folder := t.TempDir()
	_, err := Open(folder, 0)
	assert.ErrorIs(t, err, ErrUnavailable)
	assert.ErrorContains(t, err, filepath.Join(folder, "libamdhip64.so.7")+": not found")

	testtool.Run(t, "cc", "-shared", "-o", filepath.Join(folder, "libamdhip64.so"), testtool.File(t, "old.c", []byte("int hipInit(void) { return 0; }")))
	_, err = Open(folder, 0)
	assert.ErrorIs(t, err, ErrUnavailable)
	assert.ErrorContains(t, err, "lacks hipRuntimeGetVersion")
}

func TestALaterPartitionHasTheModesOfTheFirst(t *testing.T) {
	devices := t.TempDir()
	folder := filepath.Join(devices, "0000:0c:00.0")
	if err := os.Mkdir(folder, 0o700); err != nil {
		t.Skip("file names cannot hold colons here")
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "current_compute_partition"), []byte("CPX\n"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "current_memory_partition"), []byte("UNKNOWN\n"), 0o600))
	compute, memory := readPartition(devices, "0000:0C:00.5")
	assert.Equal(t, []string{"CPX", ""}, []string{compute, memory})
}
