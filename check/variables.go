package check

import (
	"cmp"
	"slices"
	"sort"

	"github.com/cdnasim/cdnasim/internal/engine/abi"
	"github.com/cdnasim/cdnasim/isa"
	"github.com/cdnasim/cdnasim/isa/hsaco"
)

// symbolReference is one place in the code that takes a variable's address, with s_getpc_b64 and a constant.
//
// The compiler folds constant offsets into that address, so it need not lie inside the variable: b[i-48] starts from
// 192 bytes before b, which may be the very start of a. What is certain is that one place means one variable.
// So the first access settles which, unless the address is a variable's start and nothing suggests such an offset.
type symbolReference struct {
	addr     uint64
	variable *extent
}

// variablesOf lists the __device__ and __constant__ variables by address.
func variablesOf(m *abi.Module) []extent {
	var variables []extent
	for _, s := range m.Object.Symbols() {
		if s.Kind == hsaco.Variable && s.Size > 0 {
			variables = append(variables, extent{"the variable " + s.Name, m.Base + s.Address, m.Base + s.Address + uint64(s.Size)})
		}
	}
	slices.SortStableFunc(variables, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	return variables
}

func (c *checker) variableAt(addr uint64) *extent {
	i := sort.Search(len(c.variables), func(i int) bool { return c.variables[i].start > addr })
	if i == 0 || addr >= c.variables[i-1].end {
		return nil
	}
	return &c.variables[i-1]
}

// symbolTag returns the tag of the pointer that an s_getpc_b64 starts.
func (c *checker) symbolTag(st *step) pointerTag {
	if st.symbol != noPointer {
		return st.symbol
	}
	target := pointee{buffer: c.bufferAt(c.module.Base)}
	if addr, ok := c.code.referenceAt(st); ok {
		target.symbol = &symbolReference{addr: c.module.Base + addr}
	}
	st.symbol = c.newPointee(target)
	return st.symbol
}

// referenceAt returns the address in the code object that an s_getpc_b64 and the addition after it make.
func (c *code) referenceAt(st *step) (uint64, bool) {
	if st.pointer.how != readsPC || st.Next < 0 {
		return 0, false
	}
	add := c.steps[st.Next]
	if add.Op == nil || add.Op.Name != "s_add_u32" || add.sources[0].first != st.result.first || add.Src[1].Kind != isa.Const {
		return 0, false
	}
	return add.PC + uint64(int32(add.Src[1].Value)), true
}

func (c *checker) countReferences(addr uint64) (count int) {
	for _, st := range c.code.steps {
		if at, ok := c.code.referenceAt(st); ok && c.module.Base+at == addr {
			count++
		}
	}
	return count
}

// mayBeFolded reports whether a reference to one variable's start may be meant for the variable that it lands in:
// the kernel takes that start more than once, and never takes the other's.
func (c *checker) mayBeFolded(ref *symbolReference, addr uint64) bool {
	landed := c.variableAt(addr)
	return landed != nil && c.countReferences(ref.addr) > 1 && c.countReferences(landed.start) == 0
}

// variableFor returns the variable that a reference means, given the addresses of an access through it, or nil if that is not known.
func (c *checker) variableFor(ref *symbolReference, addresses []uint64, lanes uint64) *extent {
	if ref.variable != nil {
		return ref.variable
	}
	named, first := c.variableAt(ref.addr), addresses[firstLane(lanes)]
	if named != nil && named.start == ref.addr && first >= ref.addr && !c.mayBeFolded(ref, first) {
		ref.variable = named
		return named
	}
	for ; lanes != 0; lanes &= lanes - 1 {
		if v := c.variableAt(addresses[firstLane(lanes)]); v != nil && (ref.variable == nil || v == named) {
			ref.variable = v
		}
	}
	return ref.variable
}
