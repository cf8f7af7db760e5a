package isa

// Op is an opcode of one architecture.
type Op struct {
	// Name is the mnemonic without an _e32, _e64, _dpp or _sdwa suffix.
	Name string
	// Encoding is the opcode's own family: v_add_f32 is VOP2 in all of its forms.
	Encoding Encoding

	arch   Arch
	number uint16
	// slots lists the operands in text order.
	slots  []slot
	traits traits
	// opSelBits maps each position of a VOP3 op_sel:[...] to its bit, as digits.
	opSelBits string
}

// Arch returns the architecture that the opcode belongs to.
func (op *Op) Arch() Arch { return op.arch }

// Transcendental reports whether the opcode runs on the transcendental unit.
func (op *Op) Transcendental() bool { return op.is(transcendental) }

// DefaultOpSelHi returns the OpSelHi that assembly text implies when it gives none.
func (op *Op) DefaultOpSelHi() uint8 {
	if op.Encoding != VOP3P || !op.is(hasNegLo|scaleLoad) {
		return 0
	}
	return 1<<op.sources() - 1
}

func (op *Op) is(t traits) bool { return op.traits&t != 0 }

// slot returns the operand that plays a role, or nil.
func (op *Op) slot(role item) *slot {
	for i := range op.slots {
		if op.slots[i].role == role {
			return &op.slots[i]
		}
	}
	return nil
}

func (op *Op) sources() int {
	n := 0
	for _, s := range op.slots {
		if s.role.isSource() {
			n++
		}
	}
	return n
}

// Encoding is a family of instruction formats.
type Encoding uint8

// The encodings. MFMAs, scaled or not, are VOP3P.
const (
	SOP1 Encoding = iota + 1
	SOP2
	SOPC
	SOPK
	SOPP
	SMEM
	VOP1
	VOP2
	VOPC
	VOP3
	VOP3P
	DS
	MUBUF
	MTBUF
	FLAT
	GLOBAL
	SCRATCH
)

var encodingNames = [...]string{"", "SOP1", "SOP2", "SOPC", "SOPK", "SOPP", "SMEM", "VOP1", "VOP2", "VOPC", "VOP3", "VOP3P", "DS", "MUBUF", "MTBUF", "FLAT", "GLOBAL", "SCRATCH"}

// String returns the encoding's name, such as "VOP3P".
func (e Encoding) String() string {
	if e == 0 || int(e) >= len(encodingNames) {
		return "unknown"
	}
	return encodingNames[e]
}

func (e Encoding) isVectorALU() bool { return e >= VOP1 && e <= VOP3P }
func (e Encoding) hasForms() bool    { return e >= VOP1 && e <= VOPC }
func (e Encoding) isBuffer() bool    { return e == MUBUF || e == MTBUF }
func (e Encoding) isFlat() bool      { return e >= FLAT }
