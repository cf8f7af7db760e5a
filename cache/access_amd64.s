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

// The macros take a set's block in SI and the tag in DX and in every lane of Y0. They leave the way in AX, and what it held in BX.

// MATCH16 leaves in AX a bit for each of 16 tags that equals Y0.
#define MATCH16 \
	VPCMPEQD  (SI), Y0, Y1;   \
	VPCMPEQD  32(SI), Y0, Y2; \
	VMOVMSKPS Y1, AX;         \
	VMOVMSKPS Y2, BX;         \
	SHLL      $8, BX;         \
	ORL       BX, AX

// RENEW makes the way whose age fills chosen the newest, and ages those that were newer.
#define RENEW(ages, chosen, first, newer, same, to) \
	VPCMPGTB ages, chosen, newer; \
	VPCMPEQB ages, chosen, same;  \
	VPSUBB   newer, ages, ages;   \
	VPANDN   ages, same, ages;    \
	VPXOR    first, ages, ages;   \
	VMOVDQU  ages, to

// PREPARE16 loads the first ages, and the oldest age.
#define PREPARE16 \
	VMOVDQU      firstAges<>+48(SB), X8; \
	VPBROADCASTB X8, X12

// ACCESS16 has no branch, since hits and misses mix.
#define ACCESS16 \
	MATCH16;                           \
	VPXOR        64(SI), X8, X4;       \
	VPCMPEQB     X4, X12, X5;          \
	VPMOVMSKB    X5, BX;               \
	TESTL        AX, AX;               \
	CMOVLEQ      BX, AX;               \
	TZCNTL       AX, AX;               \
	VMOVD        AX, X5;               \
	VPBROADCASTB X5, X5;               \
	VPSHUFB      X5, X4, X5;           \
	RENEW(X4, X5, X8, X1, X2, 64(SI)); \
	MOVL         (SI)(AX*4), BX;       \
	MOVL         DX, (SI)(AX*4)

#define PREPARE64 \
	VMOVDQU      firstAges<>+0(SB), Y8;  \
	VMOVDQU      firstAges<>+32(SB), Y9; \
	VPBROADCASTB X8, Y12

#define AGES64 \
	VPXOR 256(SI), Y8, Y10; \
	VPXOR 288(SI), Y9, Y11

// SEARCH64 sets the zero flag on a miss. Y1 and Y5 hold the matches of 32 ways each.
#define SEARCH64 \
	VPCMPEQD  (SI), Y0, Y1;     \
	VPCMPEQD  32(SI), Y0, Y2;   \
	VPCMPEQD  64(SI), Y0, Y3;   \
	VPCMPEQD  96(SI), Y0, Y4;   \
	VPCMPEQD  128(SI), Y0, Y5;  \
	VPCMPEQD  160(SI), Y0, Y6;  \
	VPCMPEQD  192(SI), Y0, Y7;  \
	VPCMPEQD  224(SI), Y0, Y0;  \
	VPACKSSDW Y2, Y1, Y1;       \
	VPACKSSDW Y4, Y3, Y3;       \
	VPACKSSDW Y6, Y5, Y5;       \
	VPACKSSDW Y0, Y7, Y7;       \
	VPACKSSWB Y3, Y1, Y1;       \
	VPACKSSWB Y7, Y5, Y5;       \
	VPOR      Y1, Y5, Y2;       \
	VPTEST    Y2, Y2

#define FIRST_OF_64(low, high) \
	VPMOVMSKB low, AX;  \
	VPMOVMSKB high, BX; \
	SHLQ      $32, BX;  \
	ORQ       BX, AX;   \
	TZCNTQ    AX, AX

// Packing has moved bit 2 of the way above bits 3 and 4.
#define HIT64 \
	FIRST_OF_64(Y1, Y5);                 \
	MOVL         AX, BX;                 \
	MOVL         AX, CX;                 \
	ANDL         $0x23, AX;              \
	ANDL         $0x0c, BX;              \
	ANDL         $0x10, CX;              \
	SHRL         $2, CX;                 \
	LEAL         (AX)(BX*2), AX;         \
	ORL          CX, AX;                 \
	MOVBLZX      256(SI)(AX*1), BX;      \
	XORL         AX, BX;                 \
	XORL         $63, BX;                \
	VMOVD        BX, X5;                 \
	VPBROADCASTB X5, Y5;                 \
	MOVL         DX, BX;                 \
	RENEW(Y10, Y5, Y8, Y1, Y2, 256(SI)); \
	RENEW(Y11, Y5, Y9, Y1, Y2, 288(SI))

// On a miss every way ages, and the oldest wraps round to be the newest. Y12 holds 63, and subtracting that adds one.
#define MISS64 \
	VPCMPEQB Y10, Y12, Y1;   \
	VPCMPEQB Y11, Y12, Y2;   \
	FIRST_OF_64(Y1, Y2);     \
	MOVL     (SI)(AX*4), BX; \
	MOVL     DX, (SI)(AX*4); \
	VPSUBB   Y12, Y10, Y10;  \
	VPSUBB   Y12, Y11, Y11;  \
	VPAND    Y12, Y10, Y10;  \
	VPAND    Y12, Y11, Y11;  \
	VPXOR    Y8, Y10, Y10;   \
	VPXOR    Y9, Y11, Y11;   \
	VMOVDQU  Y10, 256(SI);   \
	VMOVDQU  Y11, 288(SI)

// func find(tags *uint32, count int, tag uint32) int
TEXT ·find(SB), NOSPLIT, $0-32
	MOVQ         tags+0(FP), SI
	MOVL         tag+16(FP), DX
	VMOVD        DX, X0
	VPBROADCASTD X0, Y0
	XORL         DI, DI

next:
	MATCH16
	JNZ  found
	ADDQ $64, SI
	ADDQ $16, DI
	CMPQ DI, count+8(FP)
	JB   next
	MOVQ $-1, ret+24(FP)
	VZEROUPPER
	RET

found:
	TZCNTL AX, AX
	ADDQ   DI, AX
	MOVQ   AX, ret+24(FP)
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
	PREPARE16
	ACCESS16

done:
	ADDQ R8, AX
	MOVQ AX, slot+24(FP)
	MOVL BX, previous+32(FP)
	VZEROUPPER
	RET

ways64:
	PREPARE64
	AGES64
	SEARCH64
	JZ  miss
	HIT64
	JMP done

miss:
	MISS64
	JMP done

ring:
	JMP ·accessRing(SB)

// TAKE sets the macros up for the Lookup at R9, and leaves its set's first slot in R8.
#define TAKE(shift) \
	MOVL         Lookup_Set(R9), R8; \
	MOVL         Lookup_Tag(R9), DX; \
	VPBROADCASTD Lookup_Tag(R9), Y0; \
	MOVQ         R8, SI;             \
	IMULQ        R11, SI;            \
	ADDQ         R12, SI;            \
	SHLL         $shift, R8

// GIVE stores the results and moves on. R13 gathers a bit for each hit at its top.
#define GIVE \
	ADDL R8, AX;                  \
	MOVL AX, Lookup_Slot(R9);     \
	MOVL BX, Lookup_Previous(R9); \
	XORL DX, BX;                  \
	CMPL BX, $1;                  \
	RCRQ $1, R13;                 \
	ADDQ $Lookup__size, R9;       \
	DECQ R10

// func accessAll(a *Array, lookups []Lookup) (hits uint64)
TEXT ·accessAll(SB), NOSPLIT, $0-40
	MOVQ  a+0(FP), SI
	MOVQ  Array_vectorised(SI), DI
	MOVQ  lookups_len+16(FP), R10
	MOVQ  lookups_base+8(FP), R9
	MOVQ  Array_stride(SI), R11
	SHLQ  $2, R11
	MOVQ  Array_blocks(SI), R12
	XORL  R13, R13
	CMPQ  DI, $16
	JNE   ways64
	PREPARE16

next16:
	TAKE(4)
	ACCESS16
	GIVE
	JNZ next16

done:
	MOVQ lookups_len+16(FP), CX
	NEGQ CX
	SHRQ CX, R13
	MOVQ R13, hits+32(FP)
	VZEROUPPER
	RET

ways64:
	PREPARE64

next64:
	TAKE(6)
	AGES64
	SEARCH64
	JNZ hit
	MISS64
	GIVE
	JNZ next64
	JMP done

hit:
	HIT64
	GIVE
	JNZ next64
	JMP done

// func insertIfAbsent(a *Array, lookups []Lookup) bool
TEXT ·insertIfAbsent(SB), NOSPLIT, $0-33
	MOVQ a+0(FP), SI
	MOVQ Array_stride(SI), R11
	SHLQ $2, R11
	MOVQ Array_blocks(SI), R12
	MOVQ lookups_base+8(FP), R9
	MOVQ lookups_len+16(FP), R10

search:
	TAKE(6)
	SEARCH64
	JNZ  done
	ADDQ $Lookup__size, R9
	DECQ R10
	JNZ  search
	MOVQ lookups_base+8(FP), R9
	MOVQ lookups_len+16(FP), R10
	PREPARE64

insert:
	TAKE(6)
	AGES64
	MISS64
	ADDQ $Lookup__size, R9
	DECQ R10
	JNZ  insert

done:
	SETEQ ret+32(FP)
	VZEROUPPER
	RET
