package simd

// Rank orders the waves of a SIMD: the higher one issues first.
type Rank int64

const ageBits = 60

// NewRank returns the rank of a wave at priority 0. Older waves, with lower serial numbers, go first.
func NewRank(serial int64) Rank { return Rank(1<<ageBits - 1 - serial) }

// WithPriority returns the rank after s_setprio. Priority counts before age.
func (r Rank) WithPriority(priority uint8) Rank { return r&(1<<ageBits-1) | Rank(priority&3)<<ageBits }

// Port is a class of instructions of which a SIMD issues at most one in a slot.
// Vector and matrix instructions are held apart by their Pipes.
type Port uint8

// The ports.
const (
	ScalarPort Port = iota
	MemoryPort
	LDSPort
	BranchPort
	BarrierPort
)

// Ports holds the slot in which each port last issued.
type Ports [8]int64

// Claim takes a port for the slot at t, and reports whether it was still free.
func (p *Ports) Claim(port Port, t int64) bool {
	// Storing the slot's end lets the zero value stand for never.
	taken := p[port&7] == t+Slot
	p[port&7] = t + Slot
	return !taken
}
