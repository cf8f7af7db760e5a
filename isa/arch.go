package isa

import (
	"fmt"
	"strings"
)

// Arch is an instruction set.
type Arch uint8

// The supported instruction sets: CDNA3 and CDNA4.
const (
	GFX942 Arch = iota + 1
	GFX950
)

// String returns the name that LLVM uses.
func (a Arch) String() string {
	switch a {
	case GFX942:
		return "gfx942"
	case GFX950:
		return "gfx950"
	}
	return "unknown"
}

// ParseArch reads a name such as "gfx942" or "gfx950:xnack-".
func ParseArch(name string) (Arch, error) {
	processor, _, _ := strings.Cut(strings.TrimSpace(name), ":")
	for _, arch := range []Arch{GFX942, GFX950} {
		if strings.EqualFold(processor, arch.String()) {
			return arch, nil
		}
	}
	return 0, fmt.Errorf("architecture %q is not supported: compile for gfx942 or gfx950", name)
}
