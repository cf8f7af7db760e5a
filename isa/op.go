package isa

// Op is an opcode of one architecture.
type Op struct {
	// Name is the mnemonic without an _e32, _e64, _dpp or _sdwa suffix.
	Name string
	// Encoding is the opcode's own family: v_add_f32 is VOP2 in all of its forms.
	Encoding Encoding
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
