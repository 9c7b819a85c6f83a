#include "textflag.h"

#define ROUND(op, at) \
	MOVOU at(AX), X8; \
	op X8, X0; op X8, X1; op X8, X2; op X8, X3; op X8, X4; op X8, X5; op X8, X6; op X8, X7

// func encryptGroups(rounds *[176]byte, data []byte)
TEXT ·encryptGroups(SB), NOSPLIT, $0-32
	MOVQ rounds+0(FP), AX
	MOVQ data_base+8(FP), SI
	MOVQ data_len+16(FP), CX

group:
	SUBQ $128, CX
	JB   done
	MOVOU 0(SI), X0; MOVOU 16(SI), X1; MOVOU 32(SI), X2; MOVOU 48(SI), X3
	MOVOU 64(SI), X4; MOVOU 80(SI), X5; MOVOU 96(SI), X6; MOVOU 112(SI), X7
	ROUND(PXOR, 0)
	ROUND(AESENC, 16); ROUND(AESENC, 32); ROUND(AESENC, 48)
	ROUND(AESENC, 64); ROUND(AESENC, 80); ROUND(AESENC, 96)
	ROUND(AESENC, 112); ROUND(AESENC, 128); ROUND(AESENC, 144)
	ROUND(AESENCLAST, 160)
	MOVOU X0, 0(SI); MOVOU X1, 16(SI); MOVOU X2, 32(SI); MOVOU X3, 48(SI)
	MOVOU X4, 64(SI); MOVOU X5, 80(SI); MOVOU X6, 96(SI); MOVOU X7, 112(SI)
	ADDQ $128, SI
	JMP  group

done:
	RET
