//go:build !purego

#include "textflag.h"

// WORDMUL adds at(SI)·DX and the high word before it to at(DI). The two sums
// carry through different flags, so neither waits for the other.
#define WORDMUL(at, before, high) \
	MULXQ at(SI), AX, high; \
	ADCXQ before, AX;       \
	ADOXQ at(DI), AX;       \
	MOVQ  AX, at(DI)

// ADDMUL is addMul: it adds DX times the R9 words at SI to those at R8. It
// leaves the word that is left over in BX, and DI at that word's place.
#define ADDMUL(block) \
	MOVQ  R8, DI;         \
	MOVQ  R9, CX;         \
	XORL  BX, BX;         \
block:                    \
	XORL  R13, R13;       \
	WORDMUL(0, BX, R10);  \
	WORDMUL(8, R10, BX);  \
	WORDMUL(16, BX, R10); \
	WORDMUL(24, R10, BX); \
	WORDMUL(32, BX, R10); \
	WORDMUL(40, R10, BX); \
	WORDMUL(48, BX, R10); \
	WORDMUL(56, R10, BX); \
	ADCXQ R13, BX;        \
	ADOXQ R13, BX;        \
	ADDQ  $64, SI;        \
	ADDQ  $64, DI;        \
	SUBQ  $8, CX;         \
	JNZ   block

// func montgomeryADX(t, x, y, m []uint64, inverse uint64) (top uint64)
TEXT ·montgomeryADX(SB), NOSPLIT, $0-112
	MOVQ t_base+0(FP), R8 // &t[i]
	MOVQ m_len+80(FP), R9
	XORL R11, R11         // i
	XORL R12, R12         // top

row:
	MOVQ y_base+48(FP), DX
	MOVQ (DX)(R11*8), DX
	MOVQ x_base+24(FP), SI
	ADDMUL(product)
	MOVQ BX, R14

	MOVQ  (R8), DX
	IMULQ inverse+96(FP), DX
	MOVQ  m_base+72(FP), SI
	ADDMUL(multiple)

	NEGQ R12 // moves top to the carry flag
	ADCQ R14, BX
	MOVQ BX, (DI)
	MOVL $0, R12
	ADCL $0, R12

	ADDQ $8, R8
	INCQ R11
	CMPQ R11, R9
	JB   row

	MOVQ R12, top+104(FP)
	RET
