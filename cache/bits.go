package cache

// Bits are the scope and streaming bits of a memory instruction. Every level of the hierarchy takes its rules from them.
type Bits uint8

// SC0 and SC1 give the scope: neither is a wave, SC0 a workgroup, SC1 the device and both the system.
// NT marks data that will not be used again.
const (
	SC0 Bits = 1 << iota
	SC1
	NT
)

// SpansDies reports whether the scope is the device or the system.
func (b Bits) SpansDies() bool { return b&SC1 != 0 }

// SpansSystem reports whether the scope takes in the host and other devices.
func (b Bits) SpansSystem() bool { return b&(SC0|SC1) == SC0|SC1 }

// Streams reports whether the data is non-temporal.
func (b Bits) Streams() bool { return b&NT != 0 }

// BypassesL1 reports whether a load goes past L1 or the scalar cache. A workgroup shares both, so its scope may hit there.
func (b Bits) BypassesL1() bool { return b&(SC1|NT) != 0 }
