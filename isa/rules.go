package isa

// checkRules applies the restrictions that involve more than one operand.
func (e *encoder) checkRules() error {
	for role := range roleCount {
		if o := *e.operand(role); o.Kind == SGPR && e.Op.refuses(role, o.Reg) {
			return blame(role, "%s cannot be %v", roleNames[role], o)
		}
	}
	switch op := e.Op; {
	case op.is(matrix):
		return e.checkMatrix()
	case op.Encoding.isVectorALU():
		if e.Form == FormDPP && max(e.Src[0].Count, e.Dst.Count) == 2 && e.DPP.Ctrl&^15 != rowNewBroadcast {
			return blame(dppCtrl, "64-bit operands allow only row_newbcast")
		}
		return e.checkConstantBus()
	case op.is(alwaysGDS):
		if !e.Flags.Has(GDS) {
			return blame(gds, "gds is required")
		}
		if e.Addr.Reg%2 != 0 {
			return blame(addr, "%v must be an even register", e.Addr)
		}
	case op.Encoding > VOP3P:
		return sameFile(&e.Inst, dst, data, data1)
	}
	return nil
}

// refuses reports whether a scalar operand is one of the few that cannot be M0 or EXEC.
func (op *Op) refuses(role item, reg uint16) bool {
	switch op.Encoding {
	case SMEM:
		return (role == dst || role == data) && reg >= M0
	case GLOBAL:
		return reg == EXEC && !op.is(alwaysLDS)
	case SCRATCH:
		return reg == noBase
	}
	return role == dst && reg == M0 && op.Encoding.isVectorALU()
}

// checkConstantBus enforces the single path from the scalar unit to a vector instruction.
func (e *encoder) checkConstantBus() error {
	var first Operand
	if e.Op.is(readsVCC) {
		first = S(VCC, 2)
	}
	for role := src0; role <= src2; role++ {
		o := *e.operand(role)
		o.Neg, o.Abs, o.Sext = false, false, false
		switch {
		case o.Kind != SGPR && o.Kind != Special && !o.Literal:
		case e.Op.Name == "v_writelane_b32" && o == S(M0, 1):
		case first.Kind == None:
			first = o
		case o != first:
			return blame(role, "%v and %v both need the constant bus, which carries one SGPR or literal: move one to a VGPR", first, o)
		}
	}
	return nil
}

func (e *encoder) checkMatrix() error {
	c, d := e.Src[2], e.Dst
	if e.Op.is(sparse) || c.Kind == Const {
		return nil
	}
	if err := sameFile(&e.Inst, dst, src2); err != nil {
		return err
	}
	if d.Count > 4 && !e.Op.is(anyFormat) && c.Reg != d.Reg && c.Reg < d.Reg+uint16(d.Count) && d.Reg < c.Reg+uint16(c.Count) {
		return blame(src2, "%v must be the same as %v or apart from it", c, d)
	}
	return nil
}

// sameFile checks operands that share the one bit that chooses between VGPRs and AGPRs.
func sameFile(inst *Inst, roles ...item) error {
	var first Operand
	for _, role := range roles {
		switch o := *inst.operand(role); {
		case o.Kind == None:
		case first.Kind == None:
			first = o
		case o.Kind != first.Kind:
			return blame(role, "%v and %v must both be VGPRs or both be AGPRs", first, o)
		}
	}
	return nil
}
