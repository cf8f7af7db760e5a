package isa

import "fmt"

const (
	rowNewBroadcast = 0x150
	lastQuadPerm    = 0xff
)

// dppControls lists the lane shuffles other than quad_perm. The control for argument n is first + n - lowest.
// A highest of 0 means that there is no argument.
var dppControls = []struct {
	name                   string
	first, lowest, highest uint16
}{
	{"row_shl", 0x101, 1, 15}, {"row_shr", 0x111, 1, 15}, {"row_ror", 0x121, 1, 15},
	{"wave_shl", 0x130, 1, 1}, {"wave_rol", 0x134, 1, 1}, {"wave_shr", 0x138, 1, 1}, {"wave_ror", 0x13c, 1, 1},
	{"row_mirror", 0x140, 0, 0}, {"row_half_mirror", 0x141, 0, 0},
	{"row_bcast", 0x142, 15, 15}, {"row_bcast", 0x143, 31, 31}, {"row_newbcast", rowNewBroadcast, 0, 15},
}

// dppText spells a control, or returns "" if there is none with that number.
func dppText(ctrl uint16) string {
	if ctrl <= lastQuadPerm {
		return fmt.Sprintf("quad_perm:[%d,%d,%d,%d]", ctrl&3, ctrl>>2&3, ctrl>>4&3, ctrl>>6)
	}
	for _, c := range dppControls {
		switch {
		case ctrl < c.first || ctrl > c.first+c.highest-c.lowest:
		case c.highest == 0:
			return c.name
		default:
			return fmt.Sprintf("%s:%d", c.name, ctrl-c.first+c.lowest)
		}
	}
	return ""
}

// writesEveryLane reports whether no active lane can keep its old value. Without BoundCtrl
// a lane keeps it whenever its source lane is out of range or inactive.
func (d DPP) writesEveryLane() bool { return d.RowMask == 15 && d.BankMask == 15 && d.BoundCtrl }

func isDPPControl(name string) bool {
	for _, c := range dppControls {
		if c.name == name {
			return true
		}
	}
	return name == "quad_perm"
}

func (p *parser) dppControl(name string) int64 {
	if name == "quad_perm" {
		p.expect(":")
		p.expect("[")
		ctrl := p.quad()
		p.expect("]")
		return ctrl
	}
	var n int64
	if p.accept(":") {
		n = p.integer()
	}
	for _, c := range dppControls {
		if c.name == name && n >= int64(c.lowest) && n <= int64(c.highest) {
			return int64(c.first-c.lowest) + n
		}
	}
	p.fail("%s:%d is not a DPP control", name, n)
	return 0
}

// quad reads the source lanes of a group of four.
func (p *parser) quad() (lanes int64) {
	for i := range 4 {
		if i > 0 {
			p.expect(",")
		}
		lanes |= p.bounded("lane", 0, 3) << (2 * i)
	}
	return lanes
}
