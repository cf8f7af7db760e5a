//go:build !purego

// avo cannot write arm64, so these two are by hand. Each fills one register of D, kept in V0 to V15.

#include "textflag.h"

#define BEGIN \
	MOVD   d+0(FP), R0 \
	MOVD   c+8(FP), R1 \
	MOVD   a+16(FP), R2 \
	MOVD   b+24(FP), R3 \
	MOVD   k+32(FP), R4 \
	MOVD   stride+40(FP), R5 \
	LSL    $2, R5 \
	VLD1.P 64(R1), [V0.S4, V1.S4, V2.S4, V3.S4] \
	VLD1.P 64(R1), [V4.S4, V5.S4, V6.S4, V7.S4] \
	VLD1.P 64(R1), [V8.S4, V9.S4, V10.S4, V11.S4] \
	VLD1   (R1), [V12.S4, V13.S4, V14.S4, V15.S4]

// COLUMNS loads 16 elements of B from a byte offset.
#define COLUMNS(offset) \
	ADD  $offset, R3, R6 \
	VLD1 (R6), [V16.S4, V17.S4, V18.S4, V19.S4]

// ROW adds them, times the element of A at a byte offset, to four sums.
#define ROW(offset, s0, s1, s2, s3) \
	ADD   $offset, R2, R6 \
	VLD1R (R6), [V20.S4] \
	VFMLA V20.S4, V16.S4, s0.S4 \
	VFMLA V20.S4, V17.S4, s1.S4 \
	VFMLA V20.S4, V18.S4, s2.S4 \
	VFMLA V20.S4, V19.S4, s3.S4

#define NEXT \
	ADD  R5, R2 \
	ADD  R5, R3 \
	SUBS $1, R4 \
	BNE  step

// QUIET replaces each sum whose magnitude is above that of infinity with the one quiet NaN.
#define QUIET(s) \
	VAND  V16.B16, s.B16, V19.B16 \
	VUMIN V17.S4, V19.S4, V20.S4 \
	VCMEQ V19.S4, V20.S4, V20.S4 \
	VBIF  V20.B16, V18.B16, s.B16

#define STORE(s0, s1, s2, s3) \
	QUIET(s0) \
	QUIET(s1) \
	QUIET(s2) \
	QUIET(s3) \
	VST1.P [s0.S4, s1.S4, s2.S4, s3.S4], 64(R0)

#define FINISH \
	MOVW $0x7fffffff, R6 \
	VDUP R6, V16.S4 \
	MOVW $0x7f800000, R6 \
	VDUP R6, V17.S4 \
	MOVW $0x7fc00000, R6 \
	VDUP R6, V18.S4 \
	STORE(V0, V1, V2, V3) \
	STORE(V4, V5, V6, V7) \
	STORE(V8, V9, V10, V11) \
	STORE(V12, V13, V14, V15)

// func product16NEON(d, c *uint32, a, b *float32, k, stride int)
TEXT ·product16NEON(SB), NOSPLIT, $0-48
	BEGIN

step:
	COLUMNS(0)
	ROW(0, V0, V1, V2, V3)
	ROW(16, V4, V5, V6, V7)
	ROW(32, V8, V9, V10, V11)
	ROW(48, V12, V13, V14, V15)
	NEXT
	FINISH
	RET

// func product32NEON(d, c *uint32, a, b *float32, k, stride int)
TEXT ·product32NEON(SB), NOSPLIT, $0-48
	BEGIN

step:
	COLUMNS(0)
	ROW(0, V0, V1, V2, V3)
	ROW(16, V8, V9, V10, V11)
	COLUMNS(64)
	ROW(0, V4, V5, V6, V7)
	ROW(16, V12, V13, V14, V15)
	NEXT
	FINISH
	RET
