// Package fabric carries requests between the dies and the memory side.
//
// Dies run on their own for a quantum, which is no longer than the shortest trip past L2. What they
// ask of the memory side in that time is answered when all have stopped; until then it is a ticket.
package fabric

import "github.com/cdnasim/cdnasim/internal/model/stats"

// Time is a shader cycle or, if negative, a ticket for an answer that comes at the end of the quantum.
type Time = int64

// Clock converts between shader cycles and picoseconds. It changes only between quanta.
type Clock struct {
	// Time counts from zero whenever an idle GPU starts a launch. EarlierCycles and EarlierPicos passed before that, and show
	// in the clocks that kernels read.
	EarlierCycles, EarlierPicos int64
	cycle, picos                int64
	// period and rate are ps per cycle and cycles per ps in fixed point, which spares a division.
	period, rate int64
}

const (
	periodShift = 12
	rateShift   = 30
)

// SetMHz changes the frequency from a cycle on.
func (c *Clock) SetMHz(cycle int64, mhz float64) {
	c.Advance(cycle)
	c.period = int64(1e6 * (1 << periodShift) / mhz)
	c.rate = (1 << (periodShift + rateShift)) / c.period
}

// Advance keeps conversions of times near a cycle exact.
func (c *Clock) Advance(cycle int64) { c.cycle, c.picos = cycle, c.Picos(cycle) }

// Picos returns the time of a cycle.
func (c *Clock) Picos(cycle int64) int64 {
	return c.picos + ((cycle-c.cycle)*c.period+1<<(periodShift-1))>>periodShift
}

// Cycle returns the cycle at a time.
func (c *Clock) Cycle(picos int64) int64 { return c.cycle + (picos-c.picos)*c.rate>>rateShift }

// Kind is what a request does to its line.
type Kind uint8

// The kinds. ReadOnce is a read of non-temporal data.
const (
	Read Kind = iota
	ReadOnce
	Write
	Atomic
)

// Reads reports whether a request only reads its line.
func (k Kind) Reads() bool { return k <= ReadOnce }

// Request asks for one line.
type Request struct {
	Line uint64
	// Sent is the cycle at which L2 missed.
	Sent int64
	// Time is the arrival at the memory side in ps, and then that of the answer.
	Time  int64
	Kind  Kind
	Level stats.Level
	// Halves counts those of the line that a Write or an Atomic touches, and Repeats the lanes of an Atomic that repeat an address.
	Halves, Repeats uint8
	Owner           stats.Owner
}

// MaxStacks bounds the number of HBM stacks.
const MaxStacks = 16

// Mailbox holds one die's requests of a quantum, by the stack that owns the line.
type Mailbox [MaxStacks][]Request

// Add makes room for a request, which the caller fills in, and returns its ticket.
func (m *Mailbox) Add(stack int) (Time, *Request) {
	list := &m[uint(stack)%MaxStacks]
	*list = append(*list, Request{})
	return ^int64((len(*list)-1)*MaxStacks + stack), &(*list)[len(*list)-1]
}

// Post files a request whose answer nobody waits for.
func (m *Mailbox) Post(stack int, r Request) { m[stack] = append(m[stack], r) }

// Empty reports whether the mailbox holds no request.
func (m *Mailbox) Empty() bool {
	for stack := range m {
		if len(m[stack]) > 0 {
			return false
		}
	}
	return true
}

// Request returns the request that a ticket stands for.
func (m *Mailbox) Request(ticket Time) *Request {
	index := uint64(^ticket)
	return &m[index%MaxStacks][index/MaxStacks]
}
