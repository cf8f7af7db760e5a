package hipsim

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/device"
	"github.com/cdnasim/cdnasim/internal/dev/hiptest"
	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/internal/exec/hip"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// A definition that differs from the header's declaration does not compile.
func TestSignaturesMatchTheHeaders(t *testing.T) {
	folder := t.TempDir()
	for name, text := range sources() {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	for _, name := range []string{"link.c", "local.c", "clock.c", "calls.c"} {
		hiptest.CheckC(t, filepath.Join(folder, name), "-DCDNASIM_HIP_HEADERS")
	}
	// That proves nothing about a function that the headers do not declare.
	declared := "#include <hip/hip_runtime_api.h>\n"
	for _, c := range calls() {
		if c.name != "hipExtModuleLaunchKernel" && !strings.HasPrefix(c.name, "cdnasim") {
			declared += fmt.Sprintf("void *use_%s = (void *)%[1]s;\n", c.name)
		}
	}
	hiptest.CheckC(t, testtool.File(t, "declared.c", []byte(declared)), "-Wno-deprecated-declarations")
}

func TestLayoutsMatchTheHeaders(t *testing.T) {
	text := "#include <stddef.h>\n#include <hip/hip_runtime_api.h>\n"
	same := func(expression string, value any) {
		text += fmt.Sprintf("_Static_assert(%s == %d, %[1]q);\n", expression, value)
	}
	member := func(structure, name string, f hip.Field) {
		same(fmt.Sprintf("offsetof(%s, %s)", structure, name), f.Offset)
		same(fmt.Sprintf("sizeof(((%s *)0)->%s)", structure, name), f.Size)
	}
	dev := device.Builtin()[0]
	for _, p := range properties(dev) {
		if p.attributeName != "" {
			same("hipDeviceAttribute"+p.attributeName, p.attribute)
		}
		if p.member != "" {
			assert.Contains(t, hip.PropertyFields, p.member)
		}
	}
	for _, fact := range functionFacts(dev, &function{kernel: &hsaco.Kernel{}}) {
		member("hipFuncAttributes", fact.member, fact.Field)
		same("HIP_FUNC_ATTRIBUTE_"+fact.attributeName, fact.attribute)
	}
	for name, f := range pointerFields {
		member("hipPointerAttribute_t", name, f)
	}
	for _, fact := range pointerFacts(&region{}, 0, 0) {
		if fact.attributeName != "" {
			same("HIP_POINTER_ATTRIBUTE_"+fact.attributeName, fact.attribute)
		}
	}
	for expression, value := range map[string]any{
		"sizeof(hipFuncAttributes)": functionAttributesBytes, "sizeof(hipPointerAttribute_t)": pointerBytes, "sizeof(dim3)": 12,
		"hipMemoryTypeUnregistered": unregistered, "hipMemoryTypeHost": pinnedMemory, "hipMemoryTypeDevice": deviceMemory,
		"hipMemoryTypeManaged": managedMemory, "(size_t)hipStreamPerThread": streamPerThread, "hipErrorMissingConfiguration": 52,
		"hipStreamCaptureStatusActive": capturing, "hipStreamCaptureStatusInvalidated": captureInvalid, "hipStreamNonBlocking": streamNonBlocking,
		"hipGraphNodeTypeMemset": fillNode, "hipGraphNodeTypeGraph": childNode, "hipGraphNodeTypeEventRecord": recordNode,
		"offsetof(hipKernelNodeParams, sharedMemBytes) + 4": binary.Size(kernelNodeParams{}), "sizeof(hipMemsetParams)": binary.Size(fillParams{}),
		"offsetof(hipMemcpy3DParms, kind) + 4": binary.Size(copy3DParams{}), "hipDeviceAttributePciChipId": lastAMDAttribute,
		"hipDeviceAttributeMemoryPoolSupportedHandleTypes": lastCommonAttribute, "hipFuncAttributeMaxDynamicSharedMemorySize": 8,
		"hipStreamCaptureStatusNone": notCapturing, "hipLimitStackSize": stackLimit, "hipLimitPrintfFifoSize": printfLimit, "hipLimitMallocHeapSize": heapLimit,
	} {
		same(expression, value)
	}
	hiptest.CheckC(t, testtool.File(t, "layouts.c", []byte(text)))
}

func exported(t *testing.T, path string) map[string]bool {
	file, err := elf.Open(path)
	require.NoError(t, err)
	defer file.Close()
	symbols, err := file.DynamicSymbols()
	require.NoError(t, err)
	names := map[string]bool{}
	for _, s := range symbols {
		names[s.Name] = s.Section != elf.SHN_UNDEF && elf.ST_TYPE(s.Info) == elf.STT_FUNC
	}
	return names
}

func TestStandInHasEveryFunctionOfTheRealLibrary(t *testing.T) {
	real := exported(t, filepath.Join(hiptest.ROCm(t), "lib", "libamdhip64.so"))
	hiptest.NeedStandIn(t)
	folder, err := buildLibrary(t.Context(), t.TempDir())
	require.NoError(t, err)
	ours := exported(t, filepath.Join(folder, library6))
	require.True(t, real["hipMalloc"])
	for name, isFunction := range real {
		if isFunction && strings.HasPrefix(strings.TrimPrefix(name, "__"), "hip") {
			assert.True(t, ours[name], name)
		}
	}
}

func TestCallsFitARequest(t *testing.T) {
	for _, name := range strings.Fields(sources()["names.txt"]) {
		assert.Less(t, len(name), nameBytes, name)
	}
	for _, c := range calls() {
		assert.LessOrEqual(t, wordsOf(c.params), len(args{}), c.name)
	}
}
