//go:build !purego

#include "textflag.h"

// func prefetch(start unsafe.Pointer, bytes uintptr)
TEXT ·prefetch(SB), NOSPLIT, $0-16
	MOVQ start+0(FP), SI
	MOVQ bytes+8(FP), DI
	ADDQ SI, DI
	ANDQ $-64, SI

line:
	PREFETCHT0 (SI)
	ADDQ       $64, SI
	CMPQ       SI, DI
	JB         line
	RET

// func prefetchRows(table unsafe.Pointer, rowBytes uintptr, rows []int32)
TEXT ·prefetchRows(SB), NOSPLIT, $0-40
	MOVQ table+0(FP), SI
	MOVQ rowBytes+8(FP), DX
	MOVQ rows_base+16(FP), BX
	MOVQ rows_len+24(FP), CX
	LEAQ -1(SI)(DX*1), DI
	LEAQ (BX)(CX*4), CX
	JMP  test

row:
	MOVL       (BX), AX
	IMULQ      DX, AX
	PREFETCHT0 (SI)(AX*1)
	PREFETCHT0 (DI)(AX*1)
	ADDQ       $4, BX

test:
	CMPQ BX, CX
	JB   row
	RET
