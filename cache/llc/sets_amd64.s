//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// Read from its second byte on, this numbers the ways. From its first, it rotates eight of them by one.
DATA ways<>+0(SB)/8, $0x0605040302010007
DATA ways<>+8(SB)/8, $0x0e0d0c0b0a090807
DATA ways<>+16(SB)/8, $0x0f
GLOBL ways<>(SB), RODATA|NOPTR, $24

// func accessVector(entries []entry, lookups []lookup)
TEXT ·accessVector(SB), NOSPLIT, $0-48
	MOVQ      entries_base+0(FP), R8
	MOVQ      lookups_base+24(FP), R9
	MOVQ      lookups_len+32(FP), R10
	VPMOVZXBD ways<>+0(SB), Y8
	VPMOVZXBD ways<>+1(SB), Y9
	VPMOVZXBD ways<>+9(SB), Y10
	VPCMPEQD  Y11, Y11, Y11
	VPSRLD    $31, Y11, Y11
	JMP       test

next:
	// Lines are compared with their dirty bits set. A miss takes the last way.
	MOVL         lookup_set(R9), SI
	SHLQ         $6, SI
	ADDQ         R8, SI
	VPBROADCASTD lookup_line(R9), Y0
	VMOVDQU      (SI), Y1
	VMOVDQU      32(SI), Y2
	VPOR         Y11, Y0, Y0
	VPOR         Y11, Y1, Y3
	VPOR         Y11, Y2, Y4
	VPCMPEQD     Y0, Y3, Y3
	VPCMPEQD     Y0, Y4, Y4
	VMOVMSKPS    Y3, AX
	VMOVMSKPS    Y4, BX
	SHLL         $8, BX
	ORL          BX, AX
	ORL          $0x8000, AX
	TZCNTL       AX, AX
	MOVL         (SI)(AX*4), BX
	MOVL         BX, lookup_previous(R9)
	CMPB         lookup_keeps(R9), $0
	JNE          done

	// The ways up to that one move on by one.
	VMOVD        AX, X5
	VPBROADCASTD X5, Y5
	VPERMD       Y1, Y8, Y3
	VPERMD       Y2, Y8, Y4
	VPBLENDD     $1, Y3, Y4, Y4
	VPCMPGTD     Y5, Y9, Y6
	VPCMPGTD     Y5, Y10, Y7
	VPBLENDVB    Y6, Y1, Y3, Y1
	VPBLENDVB    Y7, Y2, Y4, Y2
	VMOVDQU      Y1, (SI)
	VMOVDQU      Y2, 32(SI)
	MOVL         lookup_line(R9), DX
	XORL         DX, BX
	MOVL         DX, CX
	ORL          BX, CX
	CMPL         BX, $1
	CMOVLLS      CX, DX
	MOVL         DX, (SI)

done:
	ADDQ $lookup__size, R9

test:
	DECQ R10
	JGE  next
	VZEROUPPER
	RET
