//go:build !purego

#include "textflag.h"

// func findTagAVX2(tags []uint32, tag uint32) int
// It gathers one match bit a way, last ways first, with no branch on the data.
TEXT ·findTagAVX2(SB), NOSPLIT, $0-40
	MOVQ         tags_base+0(FP), SI
	MOVQ         tags_len+8(FP), CX
	MOVL         tag+24(FP), AX
	VMOVD        AX, X0
	VPBROADCASTD X0, Y0
	XORL         DX, DX

sixteen:
	VPCMPEQD  -32(SI)(CX*4), Y0, Y1
	VPCMPEQD  -64(SI)(CX*4), Y0, Y2
	VMOVMSKPS Y1, AX
	VMOVMSKPS Y2, BX
	SHLQ      $16, DX
	SHLL      $8, AX
	ORL       BX, AX
	ORQ       AX, DX
	SUBQ      $16, CX
	JNZ       sixteen
	MOVQ      $-1, BX
	TZCNTQ    DX, AX
	TESTQ     DX, DX
	CMOVQEQ   BX, AX
	MOVQ      AX, ret+32(FP)
	VZEROUPPER
	RET
