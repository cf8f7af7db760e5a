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
