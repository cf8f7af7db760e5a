package hsaco

import (
	"bytes"
	"compress/zlib"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cdnasim/cdnasim/internal/dev/testtool"
	"github.com/cdnasim/cdnasim/isa"
)

func bundleOf(target string, payload []byte) []byte {
	id := "hipv4-amdgcn-amd-amdhsa--" + target
	head := appendQuads([]byte(bundleMagic), 1, uint64(len(bundleMagic)+32+len(id)), uint64(len(payload)), uint64(len(id)))
	return slices.Concat(head, []byte(id), payload)
}

func compress(t testing.TB, version, method uint16, raw []byte) []byte {
	var stream bytes.Buffer
	if method == methodZstd {
		w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
		require.NoError(t, err)
		stream.Write(w.EncodeAll(raw, nil))
	} else {
		w := zlib.NewWriter(&stream)
		_, err := w.Write(raw)
		require.NoError(t, err)
		require.NoError(t, w.Close())
	}
	head := le.AppendUint16(le.AppendUint16([]byte(compressedMagic), version), method)
	switch version {
	case 1:
		head = appendWords(head, uint32(len(raw)))
	case 2:
		head = appendWords(head, uint32(24+stream.Len()), uint32(len(raw)))
	default:
		head = appendQuads(head, uint64(32+stream.Len()), uint64(len(raw)))
	}
	return append(appendQuads(head, 0), stream.Bytes()...)
}

func TestCompressedVersions(t *testing.T) {
	raw := bundleOf("gfx942:xnack-", sampleObject(t, isa.GFX942).ELF)
	for version := uint16(1); version <= 3; version++ {
		for _, method := range []uint16{methodZlib, methodZstd} {
			one := padTo(compress(t, version, method, raw), 4096)
			objects, err := Open(slices.Concat(one, one))
			require.NoError(t, err, "version %d, method %d", version, method)
			assert.Len(t, objects, 2)
		}
	}
}

func TestClangContainers(t *testing.T) {
	testtool.Need(t, "clang-offload-bundler-22")
	dir := t.TempDir()
	build := func(out, tool string, args ...string) []byte {
		testtool.Run(t, tool, append(args, "-o", filepath.Join(dir, out))...)
		data, err := os.ReadFile(filepath.Join(dir, out))
		require.NoError(t, err)
		return data
	}
	compile := func(kernel string, flags ...string) []byte {
		text := `struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
extern "C" __attribute__((global)) void ` + kernel + `(int *p) { *p = 1; }`
		return build(kernel+".o", "clang-22", append(flags, "-x", "hip", "-nogpulib", "-nogpuinc", "-fPIC", "-c",
			"--offload-arch=gfx90a", "--offload-arch=gfx950", testtool.File(t, "k.hip", []byte(text)))...)
	}
	t.Setenv("COMPRESSED_BUNDLE_FORMAT_VERSION", "2")
	files := map[string][]byte{"a": compile("a"), "b": compile("b", "--offload-compress"), "c": compile("c", "--cuda-device-only")}
	t.Setenv("COMPRESSED_BUNDLE_FORMAT_VERSION", "3")
	files["d"] = compile("d", "--offload-compress")
	members := []string{filepath.Join(dir, "a.o"), filepath.Join(dir, "b.o"), filepath.Join(dir, "d.o")}
	files["abd"] = build("lib.so", "ld.lld-22", append(members, "-shared")...)
	testtool.Run(t, "llvm-ar-22", "rc", filepath.Join(dir, "lib.a"), members[0], members[1])
	archive, err := os.ReadFile(filepath.Join(dir, "lib.a"))
	require.NoError(t, err)
	files["ab"] = archive
	for kernels, data := range files {
		objects, err := Open(data)
		require.NoError(t, err, kernels)
		require.Len(t, objects, len(kernels))
		for i, name := range kernels {
			o, _, err := FindKernel(objects, string(name))
			require.NoError(t, err)
			assert.Same(t, objects[i], o)
		}
	}
	_, err = Open(compile("e", "-fgpu-rdc"))
	assert.ErrorContains(t, err, "-fgpu-rdc")
}

func TestBadFilesNameTheCause(t *testing.T) {
	good := sampleObject(t, isa.GFX942).ELF
	with := func(data []byte, at int, values ...byte) []byte {
		data = slices.Clone(data)
		copy(data[at:], values)
		return data
	}
	packed := compress(t, 3, methodZstd, bundleOf("gfx942", good))
	for message, data := range map[string][]byte{
		"is empty":                          nil,
		`starts with "hello"`:               []byte("hello"),
		"LLVM bitcode":                      []byte(bitcodeMagic),
		"Git LFS":                           []byte("version https://git-lfs.github.com/spec/v1"),
		`"gfx90a" is not supported`:         with(good, 48, 0x3f),
		"x86_64 with no AMD GPU code":       with(good, 18, 62),
		"not linked":                        with(good, 16, 1),
		"version 2 is not supported":        with(good, 8, 0),
		"metadata is damaged":               with(good, bytes.Index(good, []byte("amdhsa.kernels")), 'x'),
		`only for "gfx1100"`:                bundleOf("gfx1100", good),
		"limit of 2 GiB":                    with(packed, 21, 1),
		"damaged or truncated":              with(packed, 60, 1, 2, 3, 4),
		"bundle version 9 is not supported": with(packed, 4, 9),
	} {
		_, err := Open(data)
		require.ErrorContains(t, err, message)
	}
	for _, whole := range [][]byte{good, bundleOf("gfx942", good), packed} {
		for size := 24; size < len(whole); size += 13 {
			_, err := Open(whole[:size])
			require.ErrorContains(t, err, "truncated", "%d of %d bytes", size, len(whole))
		}
	}
}

func useEverything(t *testing.T, o *Object) {
	if o.ImageBytes() > 1<<22 {
		return
	}
	_, _ = o.Image(1 << 40) // It may fail, but must not panic.
	addr, code := o.Text()
	require.LessOrEqual(t, int64(addr)+int64(len(code)), o.ImageBytes())
	o.Functions()
	o.Symbol("x")
	o.Position(addr)
	for _, k := range o.Kernels {
		o.DataBytes(k)
	}
	if k, err := o.Kernel("x"); err == nil {
		require.Contains(t, o.Kernels, k)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sampleObject(f, isa.GFX942).ELF)
	if os.Getenv("CDNASIM_FUZZ_COMPILED") != "" {
		f.Add(testtool.CompileHIP(f, isa.GFX950, source, "-g"))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if o, err := Parse(data); err == nil {
			useEverything(t, o)
		}
	})
}

func FuzzOpen(f *testing.F) {
	bundle := bundleOf("gfx942", sampleObject(f, isa.GFX942).ELF)
	f.Add(bundle)
	f.Add(compress(f, 1, methodZlib, bundle))
	f.Add(compress(f, 2, methodZstd, bundle))
	f.Add(compress(f, 3, methodZstd, bundle))
	f.Add(slices.Concat([]byte(archiveMagic), bytes.Repeat([]byte(" "), 48), []byte("24        `\n"+bundleMagic)))
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, err := Open(data)
		require.Equal(t, err == nil, len(objects) > 0)
		for _, o := range objects {
			useEverything(t, o)
		}
	})
}
