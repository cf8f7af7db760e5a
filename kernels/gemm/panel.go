package gemm

import "github.com/cdnasim/cdnasim/kernels/tile"

// panel is a block of rows of A or B, multi-buffered in a ring of LDS stages, with its scales in the MX types.
type panel struct {
	k      *kernel
	source matrix
	first  int
	stages []stage
}

// stage holds one step of a panel. It has one tile of scales for each MFMA along K.
type stage struct {
	data   tile.Shared
	scales []tile.Shared
}

// fragment is a wave's operand.
type fragment struct{ data, scales tile.Reg }

// panel returns the panel of so many rows of a matrix, from row first of the workgroup's tile on.
func (k *kernel) panel(m matrix, first, rows, stages int) *panel {
	k.Helper()
	p := &panel{k, m, first, make([]stage, stages)}
	readAs := []tile.Layout{k.operands}
	if k.NoSwizzle {
		readAs = nil
	}
	for i := range p.stages {
		p.stages[i].data = k.Shared(m.name, k.element, rows, k.Tile.K, readAs...)
		for at := 0; k.scaled && at < k.Tile.K; at += scaleDepth {
			// One load brings the scales of 64 rows.
			scales := k.Shared("scales of "+m.name, tile.E8M0, roundUp(rows, 64), scaleDepth/scaleBlock)
			p.stages[i].scales = append(p.stages[i].scales, scales)
		}
	}
	return p
}

// halves returns the two panels of the upper and the lower half of the workgroup's rows.
func (k *kernel) halves(m matrix, rows, stages int) (upper, lower *panel) {
	k.Helper()
	return k.panel(m, 0, rows/2, stages), k.panel(m, rows/2, rows/2, stages)
}

func (p *panel) stage(s tile.Step, ahead int) stage { return p.stages[(s.Stage+ahead)%len(p.stages)] }

// fetch starts to load the step that lies ahead of s, if there is one.
func (p *panel) fetch(s tile.Step, ahead int) {
	p.k.Helper()
	if ahead > s.Left {
		return
	}
	k, stage, step := p.k, p.stage(s, ahead), s.Index.Add(ahead)
	for i, scales := range stage.scales {
		k.Fetch(scales, p.source.scales.At(step.Mul(len(stage.scales)).Add(i).Mul(p.source.rows).Add(p.first), 0))
	}
	k.Fetch(stage.data, p.source.data.At(p.first, step.Mul(k.Tile.K)))
}

// commit finishes a fetch that went through registers.
func (p *panel) commit(s tile.Step, ahead int) {
	p.k.Helper()
	if ahead <= s.Left {
		p.k.Commit(p.stage(s, ahead).data)
	}
}

// fragment returns registers for rows by depth elements of the panel.
func (p *panel) fragment(rows, depth int) fragment {
	p.k.Helper()
	k, name := p.k, p.source.name
	f := fragment{data: k.Reg(name, k.element, rows, depth, k.operands)}
	if k.scaled {
		f.scales = k.Reg("scales of "+name, tile.E8M0, rows, depth/scaleBlock, tile.Layout{Lanes: edge, Run: 1})
	}
	return f
}

// read fills f from (row, col) of the step that lies ahead of s, if there is one.
func (p *panel) read(f fragment, s tile.Step, ahead int, row tile.Value, col int) {
	p.k.Helper()
	if ahead > s.Left {
		return
	}
	const perMFMA = scaleDepth / scaleBlock
	stage := p.stage(s, ahead)
	rows, depth := f.data.Shape()
	for i := 0; p.k.scaled && i < depth/scaleDepth; i++ {
		p.k.Load(f.scales.Sub(0, i*perMFMA, rows, perMFMA), stage.scales[col/scaleDepth+i].At(row, 0))
	}
	p.k.Load(f.data, stage.data.At(row, col))
}

// load returns a new fragment from (row, col) of the current step.
func (p *panel) load(s tile.Step, row tile.Value, col, rows, depth int) fragment {
	p.k.Helper()
	f := p.fragment(rows, depth)
	p.read(f, s, 0, row, col)
	return f
}

// fetch and commit act on several panels in turn.
func (k *kernel) fetch(s tile.Step, ahead int, panels ...*panel) {
	k.Helper()
	for _, p := range panels {
		p.fetch(s, ahead)
	}
}

func (k *kernel) commit(s tile.Step, ahead int, panels ...*panel) {
	k.Helper()
	for _, p := range panels {
		p.commit(s, ahead)
	}
}
