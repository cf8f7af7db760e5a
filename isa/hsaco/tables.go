package hsaco

import (
	"cmp"
	"debug/elf"
	"slices"
)

// stringTable returns an ELF string table and each name's offset in it.
func stringTable(names []string) (table []byte, offsets []uint32) {
	table = []byte{0}
	for _, name := range names {
		offsets = append(offsets, uint32(len(table)))
		table = append(append(table, name...), 0)
	}
	return table, offsets
}

func symbolNames(symbols []Symbol) []string {
	names := make([]string, len(symbols))
	for i, s := range symbols {
		names[i] = s.Name
	}
	return names
}

func (l *linker) symbolTable(symbols []Symbol) []byte {
	_, names := stringTable(symbolNames(symbols))
	table := make([]byte, symbolBytes)
	for i, s := range symbols {
		binding, visibility := elf.STB_LOCAL, elf.STV_DEFAULT
		if s.Global {
			binding, visibility = elf.STB_GLOBAL, elf.STV_PROTECTED
		}
		kind := [...]elf.SymType{Label: elf.STT_NOTYPE, Variable: elf.STT_OBJECT, Function: elf.STT_FUNC}[s.Kind]
		table = append(le.AppendUint32(table, names[i]), elf.ST_INFO(binding, kind), byte(visibility))
		table = le.AppendUint16(table, uint16(l.placed[s.Section].index))
		table = appendQuads(table, l.address(s.Section, s.Address), uint64(s.Size))
	}
	return table
}

func sysvHash(name string) uint32 {
	var h uint32
	for _, c := range []byte(name) {
		h = h<<4 + uint32(c)
		h = (h ^ h>>24&0xf0) & 0x0fffffff
	}
	return h
}

func gnuHash(name string) uint32 {
	h := uint32(5381)
	for _, c := range []byte(name) {
		h = h*33 + uint32(c)
	}
	return h
}

func sysvHashTable(symbols []Symbol) []byte {
	count := uint32(len(symbols) + 1)
	buckets, chains := make([]uint32, count), make([]uint32, count)
	for i, s := range symbols {
		bucket := sysvHash(s.Name) % count
		chains[i+1], buckets[bucket] = buckets[bucket], uint32(i+1)
	}
	return appendWords(appendWords(appendWords(nil, count, count), buckets...), chains...)
}

// gnuHashTable also sorts the symbols by bucket, which the format needs. Its sizes are lld's.
func gnuHashTable(symbols []Symbol) []byte {
	const shift, bloomBitsPerSymbol = 26, 12
	buckets := make([]uint32, max(len(symbols)/4, 1))
	bucketOf := func(s Symbol) uint32 { return gnuHash(s.Name) % uint32(len(buckets)) }
	slices.SortStableFunc(symbols, func(a, b Symbol) int { return cmp.Compare(bucketOf(a), bucketOf(b)) })
	words := 1
	for words <= len(symbols)*bloomBitsPerSymbol/64 {
		words *= 2
	}
	bloom, chains := make([]uint64, words), make([]uint32, len(symbols))
	for i, s := range symbols {
		h := gnuHash(s.Name)
		bloom[int(h/64)%words] |= 1<<(h%64) | 1<<(h>>shift%64)
		if buckets[bucketOf(s)] == 0 {
			buckets[bucketOf(s)] = uint32(i + 1)
		}
		chains[i] = h &^ 1
		if i+1 == len(symbols) || bucketOf(symbols[i+1]) != bucketOf(s) {
			chains[i] |= 1
		}
	}
	table := appendQuads(appendWords(nil, uint32(len(buckets)), 1, uint32(words), shift), bloom...)
	return appendWords(appendWords(table, buckets...), chains...)
}

func (l *linker) dynamicTable() []byte {
	var table []byte
	add := func(tag elf.DynTag, value uint64) { table = appendQuads(table, uint64(tag), value) }
	if len(l.dynamic) > 0 {
		add(elf.DT_RELA, l.section(".rela.dyn").addr)
		add(elf.DT_RELASZ, uint64(len(l.dynamic)*relocationBytes))
		add(elf.DT_RELAENT, relocationBytes)
	}
	add(elf.DT_SYMTAB, l.section(".dynsym").addr)
	add(elf.DT_SYMENT, symbolBytes)
	add(elf.DT_STRTAB, l.section(".dynstr").addr)
	add(elf.DT_STRSZ, l.section(".dynstr").size)
	add(elf.DT_GNU_HASH, l.section(".gnu.hash").addr)
	add(elf.DT_HASH, l.section(".hash").addr)
	add(elf.DT_NULL, 0)
	return table
}
