//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Ages are stored XORed with 63, 62, ... 0, so that zeroed memory is an empty set whose way 0 is the oldest.
DATA firstAges<>+0(SB)/8, $0x38393a3b3c3d3e3f
DATA firstAges<>+8(SB)/8, $0x3031323334353637
DATA firstAges<>+16(SB)/8, $0x28292a2b2c2d2e2f
DATA firstAges<>+24(SB)/8, $0x2021222324252627
DATA firstAges<>+32(SB)/8, $0x18191a1b1c1d1e1f
DATA firstAges<>+40(SB)/8, $0x1011121314151617
DATA firstAges<>+48(SB)/8, $0x08090a0b0c0d0e0f
DATA firstAges<>+56(SB)/8, $0x0001020304050607
GLOBL firstAges<>(SB), RODATA|NOPTR, $64

// MATCH16 leaves in AX a bit for each of the 16 tags at an offset that equals Y0.
#define MATCH16(offset) \
	VPCMPEQD  offset(SI), Y0, Y1;      \
	VPCMPEQD  (offset+32)(SI), Y0, Y2; \
	VMOVMSKPS Y1, AX;                  \
	VMOVMSKPS Y2, BX;                  \
	SHLL      $8, BX;                  \
	ORL       BX, AX

// RENEW makes the way whose age fills chosen the newest, and ages those that were newer.
#define RENEW(ages, chosen, first, newer, same, to) \
	VPCMPGTB ages, chosen, newer; \
	VPCMPEQB ages, chosen, same;  \
	VPSUBB   newer, ages, ages;   \
	VPANDN   ages, same, ages;    \
	VPXOR    first, ages, ages;   \
	VMOVDQU  ages, to

// func find16(tags *uint32, tag uint32) uint32
TEXT ·find16(SB), NOSPLIT, $0-20
	MOVQ tags+0(FP), SI
	MOVL tag+8(FP), DX
	VMOVD DX, X0
	VPBROADCASTD X0, Y0
	MATCH16(0)
	MOVL AX, ret+16(FP)
	VZEROUPPER
	RET

// func access(a *Array, set int, tag uint32) (slot int, previous uint32)
TEXT ·access(SB), NOSPLIT, $0-36
	MOVQ         a+0(FP), SI
	MOVQ         Array_vectorised(SI), DI
	TESTQ        DI, DI
	JZ           ring
	MOVQ         set+8(FP), R8
	MOVQ         Array_stride(SI), AX
	IMULQ        R8, AX
	MOVQ         Array_blocks(SI), SI
	LEAQ         (SI)(AX*4), SI
	IMULQ        DI, R8
	MOVL         tag+16(FP), DX
	VMOVD        DX, X0
	VPBROADCASTD X0, Y0
	CMPQ         DI, $16
	JNE          ways64
	MATCH16(0)
	VMOVDQU      firstAges<>+48(SB), X3
	VPXOR        64(SI), X3, X4
	VPBROADCASTB X3, X5
	VPCMPEQB     X4, X5, X5
	VPMOVMSKB    X5, BX
	TESTL        AX, AX
	CMOVLEQ      BX, AX
	TZCNTL       AX, AX
	VMOVD        AX, X5
	VPBROADCASTB X5, X5
	VPSHUFB      X5, X4, X5
	RENEW(X4, X5, X3, X1, X2, 64(SI))
	MOVL         (SI)(AX*4), BX
	MOVL         DX, (SI)(AX*4)
	ADDQ         R8, AX
	MOVQ         AX, slot+24(FP)
	MOVL         BX, previous+32(FP)
	VZEROUPPER
	RET

ring:
	JMP ·accessRing(SB)

ways64:
	VMOVDQU  firstAges<>+0(SB), Y8
	VMOVDQU  firstAges<>+32(SB), Y9
	VPXOR    256(SI), Y8, Y10
	VPXOR    288(SI), Y9, Y11
	VPCMPEQD (SI), Y0, Y1
	VPCMPEQD 32(SI), Y0, Y2
	VPCMPEQD 64(SI), Y0, Y3
	VPCMPEQD 96(SI), Y0, Y4
	VPCMPEQD 128(SI), Y0, Y5
	VPCMPEQD 160(SI), Y0, Y6
	VPCMPEQD 192(SI), Y0, Y7
	VPCMPEQD 224(SI), Y0, Y0
	VPACKSSDW Y2, Y1, Y1
	VPACKSSDW Y4, Y3, Y3
	VPACKSSDW Y6, Y5, Y5
	VPACKSSDW Y0, Y7, Y7
	VPACKSSWB Y3, Y1, Y1
	VPACKSSWB Y7, Y5, Y5
	VPMOVMSKB Y1, AX
	VPMOVMSKB Y5, BX
	SHLQ      $32, BX
	ORQ       BX, AX
	JZ        miss

	// Packing has moved bit 2 of the way above bits 3 and 4.
	TZCNTQ       AX, BX
	MOVL         BX, AX
	MOVL         BX, CX
	ANDL         $0x23, AX
	ANDL         $0x0c, BX
	ANDL         $0x10, CX
	SHRL         $2, CX
	LEAL         (AX)(BX*2), AX
	ORL          CX, AX
	MOVBLZX      256(SI)(AX*1), BX
	XORL         AX, BX
	XORL         $63, BX
	VMOVD        BX, X5
	VPBROADCASTB X5, Y5
	MOVL         DX, BX
	JMP          renew

miss:
	VPBROADCASTB X8, Y5
	VPCMPEQB     Y10, Y5, Y1
	VPCMPEQB     Y11, Y5, Y2
	VPMOVMSKB    Y1, AX
	VPMOVMSKB    Y2, BX
	SHLQ         $32, BX
	ORQ          BX, AX
	TZCNTQ       AX, AX
	MOVL         (SI)(AX*4), BX
	MOVL         DX, (SI)(AX*4)

renew:
	RENEW(Y10, Y5, Y8, Y1, Y2, 256(SI))
	RENEW(Y11, Y5, Y9, Y1, Y2, 288(SI))
	ADDQ R8, AX
	MOVQ AX, slot+24(FP)
	MOVL BX, previous+32(FP)
	VZEROUPPER
	RET
