package ir

// block is a run of instructions that is entered only at its start.
type block struct {
	start, end int
	next       []int
}

// flowGraph splits code into blocks, in program order.
func flowGraph(code []*Inst) []block {
	var blocks []block
	blockAt := map[int]int{}
	for i, in := range code {
		if i == 0 || in.Label != 0 || code[i-1].Target != 0 || code[i-1].is("s_endpgm") {
			blocks = append(blocks, block{start: i})
		}
		blocks[len(blocks)-1].end = i + 1
		blockAt[in.Label] = len(blocks) - 1
	}
	for i := range blocks {
		last := code[blocks[i].end-1]
		if last.Target != 0 {
			blocks[i].next = append(blocks[i].next, blockAt[last.Target])
		}
		if last.fallsThrough() && i+1 < len(blocks) {
			blocks[i].next = append(blocks[i].next, i+1)
		}
	}
	return blocks
}

func (in *Inst) fallsThrough() bool { return !in.is("s_branch") && !in.is("s_endpgm") }

// labelIndex maps each label to its index in code.
func labelIndex(code []*Inst) map[int]int {
	index := map[int]int{}
	for i, in := range code {
		if in.Label != 0 {
			index[in.Label] = i
		}
	}
	return index
}
