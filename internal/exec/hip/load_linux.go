// purego makes a binary need the system's dynamic loader, so it is left out where ROCm does not run.

//go:build linux && amd64

package hip

import (
	"fmt"
	"os"
	"reflect"
	"strings"

	"github.com/ebitengine/purego"
)

// load opens the first library that the loader accepts, and binds every function of it.
func load(paths []string) (*Runtime, error) {
	var tried strings.Builder
	for _, path := range paths {
		handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_GLOBAL)
		if err == nil {
			return bind(path, handle)
		}
		reason := strings.TrimPrefix(err.Error(), path+": ")
		if strings.HasPrefix(reason, "cannot open shared object file: No such file") {
			reason = "not found"
		}
		fmt.Fprintf(&tried, "\n  %s: %s", path, reason)
	}
	return nil, fmt.Errorf("%w: ROCm's HIP runtime could not be loaded. Looked for:%s\nSet ROCM_PATH, or name the library with --hip-lib",
		ErrUnavailable, tried.String())
}

func bind(path string, handle uintptr) (*Runtime, error) {
	r := &Runtime{Library: path}
	functions := reflect.ValueOf(&r.api).Elem()
	for i := range functions.NumField() {
		name, _, _ := strings.Cut(functions.Type().Field(i).Tag.Get("c"), "(")
		address, err := purego.Dlsym(handle, name)
		if err != nil && name == "hipExtModuleLaunchKernel" {
			address, err = purego.Dlsym(handle, MangledLaunch)
		}
		if err != nil {
			return nil, fmt.Errorf("%w: %s lacks %s; ROCm 6.0 or later is needed", ErrUnavailable, path, name)
		}
		purego.RegisterFunc(functions.Field(i).Addr().Interface(), address)
	}
	_, err := purego.Dlsym(handle, StandInSymbol)
	r.Simulated = err == nil
	return r, nil
}

// Exit ends the process through the C library. A profiler writes its files from an exit handler, which os.Exit skips.
func Exit(code int) {
	if address, err := purego.Dlsym(purego.RTLD_DEFAULT, "exit"); err == nil {
		purego.SyscallN(address, uintptr(code))
	}
	os.Exit(code)
}
