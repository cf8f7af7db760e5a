package banks

import (
	"math/bits"
	"strings"

	"github.com/cdnasim/cdnasim/isa"
)

// direction separates the opcodes that the LDS treats differently at one width.
type direction uint8

const (
	read direction = iota
	write
	atomic
	shuffle // moves data between lanes over the crossbar
	control // touches no bank
)

// service is one row of the model.
type service struct {
	banks  int
	phases []uint64
	// weight is the cycles of one turn of one phase, and floor the least that the instruction takes.
	weight, floor int
	basis, source string
}

type class struct {
	direction direction
	// bytes is at least 4: narrower accesses occupy a whole bank.
	bytes int
}

const (
	guide       = "nod-ai/shark-ai, docs/amdgpu_kernel_optimization_guide.md"
	hipKittens  = "HazyResearch/HipKittens, analysis/paper_experiments/phases"
	rocjitsu    = "JohnQin-llm/rocm-systems, emulation/rocjitsu/docs/timing-measured-scheduler.md"
	likeRead    = "the read of the same width"
	likeB128    = "the 128-bit form"
	likeWrite   = "the write of the same width"
	likeTwoWays = "a 32-bit write followed by a read"
)

var (
	eightInterleaved = bothHalves(0x00f0000f, 0x000f00f0, 0xf0000f00, 0x0f00f000)
	fourInterleaved  = bothHalves(0x0ff0f00f, 0xf00f0ff0)
)

var services = map[isa.Arch]map[class]service{
	isa.GFX942: {
		{read, 4}:    {32, runs(32), 1, 2, "documented", guide},
		{read, 8}:    {32, runs(16), 1, 4, "documented", guide},
		{read, 12}:   {32, eightInterleaved, 1, 8, "inferred", likeB128},
		{read, 16}:   {32, eightInterleaved, 1, 8, "documented", guide},
		{write, 4}:   {32, runs(32), 1, 2, "documented", guide},
		{write, 8}:   {32, runs(16), 1, 4, "inferred", likeRead},
		{write, 12}:  {32, runs(8), 1, 8, "inferred", likeB128},
		{write, 16}:  {32, runs(8), 1, 8, "documented", guide},
		{shuffle, 4}: {32, nil, 0, 4, "inferred", likeTwoWays},
		{control, 4}: {32, nil, 0, 2, "inferred", "a 32-bit read"},
	},
	isa.GFX950: {
		{read, 4}:    {64, runs(64), 2, 2, "measured", rocjitsu},
		{read, 8}:    {64, runs(32), 1, 2, "measured", hipKittens + "; " + rocjitsu},
		{read, 12}:   {32, eightInterleaved, 1, 8, "measured", hipKittens},
		{read, 16}:   {64, fourInterleaved, 1, 4, "measured", hipKittens + "; " + rocjitsu},
		{write, 4}:   {64, runs(64), 2, 4, "measured", rocjitsu},
		{write, 8}:   {32, runs(16), 1, 6, "measured", hipKittens + "; " + rocjitsu},
		{write, 12}:  {64, runs(64), 2, 10, "inferred", "between the 64-bit and 128-bit forms"},
		{write, 16}:  {64, runs(64), 2, 13, "measured", rocjitsu},
		{shuffle, 4}: {64, nil, 0, 6, "measured", rocjitsu},
		{control, 4}: {64, nil, 0, 2, "inferred", "a 32-bit read"},
	},
}

// family lists opcodes, without their "ds_" prefix, that the LDS treats alike.
type family struct {
	direction        direction
	bytes, addresses int
	names            string
}

var families = []family{
	{read, 1, 1, "read_i8 read_u8 read_i8_d16 read_i8_d16_hi read_u8_d16 read_u8_d16_hi"},
	{read, 2, 1, "read_i16 read_u16 read_u16_d16 read_u16_d16_hi"},
	{read, 4, 1, "read_b32 read_addtid_b32"},
	{read, 4, 2, "read2_b32 read2st64_b32"},
	{read, 8, 1, "read_b64"},
	{read, 8, 2, "read2_b64 read2st64_b64"},
	{read, 12, 1, "read_b96"},
	{read, 16, 1, "read_b128"},
	{write, 1, 1, "write_b8 write_b8_d16_hi"},
	{write, 2, 1, "write_b16 write_b16_d16_hi"},
	{write, 4, 1, "write_b32 write_addtid_b32"},
	{write, 4, 2, "write2_b32 write2st64_b32"},
	{write, 8, 1, "write_b64"},
	{write, 8, 2, "write2_b64 write2st64_b64"},
	{write, 12, 1, "write_b96"},
	{write, 16, 1, "write_b128"},
	{atomic, 4, 1, withReturning(`add_u32 sub_u32 rsub_u32 inc_u32 dec_u32 min_i32 max_i32 min_u32 max_u32 and_b32 or_b32
		xor_b32 mskor_b32 cmpst_b32 cmpst_f32 min_f32 max_f32 add_f32 pk_add_f16 pk_add_bf16`) + " wrxchg_rtn_b32 wrap_rtn_b32"},
	{atomic, 4, 2, "wrxchg2_rtn_b32 wrxchg2st64_rtn_b32"},
	{atomic, 8, 1, withReturning(`add_u64 sub_u64 rsub_u64 inc_u64 dec_u64 min_i64 max_i64 min_u64 max_u64 and_b64 or_b64
		xor_b64 mskor_b64 cmpst_b64 cmpst_f64 min_f64 max_f64 add_f64`) + " wrxchg_rtn_b64 condxchg32_rtn_b64"},
	{atomic, 8, 2, "wrxchg2_rtn_b64 wrxchg2st64_rtn_b64"},
	{shuffle, 0, 1, "permute_b32 bpermute_b32 swizzle_b32"},
	{control, 0, 1, "nop append consume gws_init gws_barrier gws_sema_v gws_sema_p gws_sema_br gws_sema_release_all"},
}

// transposing reads exist on gfx950 only and cost what the plain read of their width does.
var transposing = []family{
	{read, 8, 1, "read_b64_tr_b16 read_b64_tr_b8 read_b64_tr_b4"},
	{read, 12, 1, "read_b96_tr_b6"},
}

var instructions = map[isa.Arch]map[string]*Instruction{
	isa.GFX942: expand(isa.GFX942, families),
	isa.GFX950: expand(isa.GFX950, append(transposing, families...)),
}

func expand(arch isa.Arch, list []family) map[string]*Instruction {
	all := map[string]*Instruction{}
	for _, f := range list {
		for _, name := range strings.Fields(f.names) {
			all["ds_"+name] = f.instruction(arch, "ds_"+name)
		}
	}
	return all
}

func (f family) instruction(arch isa.Arch, name string) *Instruction {
	width := max(f.bytes, WordBytes)
	s := services[arch][class{f.direction, width}]
	if f.direction == atomic {
		s = services[arch][class{write, width}]
		s.basis, s.source = "inferred", likeWrite
	}
	in := &Instruction{
		Name: name, Bytes: f.bytes, Addresses: f.addresses, Atomic: f.direction == atomic,
		Banks: s.banks, Phases: s.phases, Cycles: s.floor, Basis: s.basis, Source: s.source, weight: s.weight,
	}
	if len(s.phases) > 0 {
		slotBytes := max(in.Alignment(), WordBytes)
		slots := s.banks * WordBytes / slotBytes
		in.slotShift, in.slotMask = uint32(bits.TrailingZeros(uint(slotBytes))), uint32(slots-1)
		in.depth = bits.OnesCount64(s.phases[0]) / slots
	}
	return in
}

// runs returns phases of consecutive lanes.
func runs(lanes int) []uint64 {
	var phases []uint64
	for first := 0; first < 64; first += lanes {
		phases = append(phases, AllLanes>>(64-lanes)<<first)
	}
	return phases
}

// bothHalves repeats the phases of lanes 0 to 31 for lanes 32 to 63.
func bothHalves(low ...uint64) []uint64 {
	phases := low
	for _, phase := range low {
		phases = append(phases, phase<<32)
	}
	return phases
}

// withReturning adds add_rtn_u32 for add_u32, and so on.
func withReturning(names string) string {
	all := strings.Fields(names)
	for _, name := range all {
		cut := strings.LastIndex(name, "_")
		all = append(all, name[:cut]+"_rtn"+name[cut:])
	}
	return strings.Join(all, " ")
}
