package hipsim

import (
	"context"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/cdnasim/cdnasim/internal/exec/hip"
)

//go:embed standin
var standIn embed.FS

// The stand-in lives in the library of ROCm 6. The one of ROCm 7 is empty and depends on it.
const (
	library6 = "libamdhip64.so.6"
	library7 = "libamdhip64.so.7"
	// libraryLink is the name that Triton insists on.
	libraryLink = "libamdhip64.so"
)

// sources returns the stand-in's files: the embedded ones, and those generated from the table of calls.
func sources() map[string]string {
	files := map[string]string{}
	// Reading what is embedded cannot fail.
	entries, _ := standIn.ReadDir("standin")
	for _, entry := range entries {
		text, _ := standIn.ReadFile("standin/" + entry.Name())
		files[entry.Name()] = string(text)
	}
	names := strings.Fields(files["names.txt"])
	files["calls.c"] = forwarders(names) + descriptions()
	files["unsupported.c"] = refusals(names, files["local.c"]+files["calls.c"])
	files["empty.c"] = "typedef int nothing;\n"
	// A symbol without a version satisfies a reference to any version that the library declares.
	for major := 4; major <= 7; major++ {
		for minor := range 16 {
			files["versions.map"] += fmt.Sprintf("hip_%d.%d {};\n", major, minor)
		}
	}
	return files
}

// forwarders writes a C function for each call, and for its per-thread-stream twin if HIP has one.
func forwarders(known []string) string {
	var text strings.Builder
	text.WriteString("#include \"standin.h\"\n")
	for _, c := range calls() {
		params, words := []string{}, []string{}
		for i, kind := range strings.FieldsFunc(c.params, func(r rune) bool { return r == ',' }) {
			params = append(params, fmt.Sprintf("%s a%d", kind, i))
			for _, member := range membersOf(kind) {
				words = append(words, fmt.Sprintf("WORD(a%d%s)", i, member))
			}
		}
		if len(params) == 0 {
			params, words = []string{"void"}, []string{"0"}
		}
		define := func(symbol, served string) {
			fmt.Fprintf(&text, "hipError_t %s(%s) { return FORWARD(%q, %s); }\n", symbol, strings.Join(params, ","), served, strings.Join(words, ", "))
		}
		define(c.name, c.name)
		if twin := c.name + perThreadSuffix; slices.Contains(known, twin) {
			define(twin, twin)
		}
		if c.name == "hipExtModuleLaunchKernel" {
			define(hip.MangledLaunch, c.name)
		}
	}
	return text.String()
}

// membersOf lists the parts of a C parameter that each take a word of a request.
func membersOf(kind string) []string {
	switch strings.TrimSpace(kind) {
	case "dim3":
		return []string{".x", ".y", ".z"}
	case "hipExtent":
		return []string{".width", ".height", ".depth"}
	case "hipPitchedPtr":
		return []string{".ptr", ".pitch", ".xsize", ".ysize"}
	}
	return []string{""}
}

// wordsOf counts the words that a list of C parameters takes in a request.
func wordsOf(params string) (words int) {
	for kind := range strings.SplitSeq(params, ",") {
		words += len(membersOf(kind))
	}
	return words
}

func descriptions() string {
	text := "const char *describe(hipError_t status, int by_name) {\n  switch ((int)status) {\n"
	for _, status := range slices.Sorted(maps.Keys(hip.Statuses)) {
		text += fmt.Sprintf("    case %d: return by_name ? %q : %q;\n", status, hip.Statuses[status].Name, hip.Statuses[status].Meaning)
	}
	return text + "  }\n  return by_name ? \"hipErrorUnknown\" : \"unknown error\";\n}\n"
}

// refusals gives every other function of HIP a body, so that a program loads, and fails by name only if it calls one.
func refusals(names []string, defined string) string {
	var text strings.Builder
	text.WriteString("#include <stdlib.h>\n#include \"standin.h\"\n")
	for _, name := range names {
		switch {
		case strings.Contains(defined, " "+name+"("), strings.Contains(defined, "*"+name+"("):
		case slices.Contains(returnsNoStatus, name):
			fmt.Fprintf(&text, "void %s(void) { FORWARD(%[1]q, 0); exit(2); }\n", name)
		default:
			fmt.Fprintf(&text, "hipError_t %s(void) { return FORWARD(%[1]q, 0); }\n", name)
		}
	}
	return text.String()
}

// returnsNoStatus lists the unsupported functions that cannot report a failure, and so end the program.
var returnsNoStatus = []string{"hipApiName", "hipCreateChannelDesc", "hipGetCmdName", "hipKernelNameRef", "hipKernelNameRefByPtr"}

// buildLibrary returns a folder with the compiled stand-in. It is kept in the user's cache, or failing that in private.
func buildLibrary(ctx context.Context, private string) (string, error) {
	files := sources()
	sum := sha256.Sum256(fmt.Append(nil, files, runtime.GOARCH))
	cache, err := os.UserCacheDir()
	cache = filepath.Join(cache, "cdnasim")
	folder := filepath.Join(cache, fmt.Sprintf("hip-%x", sum[:8]))
	if err == nil && built(folder) {
		return folder, nil
	}
	work := ""
	if err == nil && os.MkdirAll(cache, 0o700) == nil {
		work, _ = os.MkdirTemp(cache, "build")
	}
	if work == "" {
		return private, compile(ctx, private, files)
	}
	defer os.RemoveAll(work)
	if err := compile(ctx, work, files); err != nil {
		return "", err
	}
	if !built(folder) { // Another process may have been faster.
		_ = os.RemoveAll(folder)
		if err := os.Rename(work, folder); err != nil && !built(folder) {
			return "", err
		}
	}
	return folder, nil
}

func built(folder string) bool {
	_, err6 := os.Stat(filepath.Join(folder, library6))
	_, err7 := os.Stat(filepath.Join(folder, library7))
	return err6 == nil && err7 == nil
}

func compile(ctx context.Context, folder string, files map[string]string) error {
	compiler, err := findCompiler()
	if err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	for _, step := range [][]string{
		{library6, "link.c", "local.c", "clock.c", "calls.c", "unsupported.c", "-pthread", "-ldl"},
		{library7, "empty.c", "-L.", "-Wl,--no-as-needed", "-l:" + library6},
	} {
		flags := []string{"-std=gnu11", "-shared", "-fPIC", "-Wl,--version-script=versions.map,-soname," + step[0], "-o"}
		cmd := exec.CommandContext(ctx, compiler[0], slices.Concat(compiler[1:], flags, step)...)
		cmd.Dir = folder
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s could not build the stand-in for libamdhip64 (%w); set CC to a working C compiler\n%.2000s", compiler[0], err, output)
		}
	}
	return os.Symlink(library6, filepath.Join(folder, libraryLink))
}

func findCompiler() ([]string, error) {
	if chosen := strings.Fields(os.Getenv("CC")); len(chosen) > 0 {
		return chosen, nil
	}
	for _, name := range []string{"cc", "gcc", "clang", "amdclang"} {
		if path, err := exec.LookPath(name); err == nil {
			return []string{path}, nil
		}
	}
	return nil, errors.New("a C compiler is needed once, to build the stand-in for libamdhip64: install cc, gcc or clang, or set CC")
}
