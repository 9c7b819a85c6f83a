#include "textflag.h"

#define STEP(key, v) AESE key.B16, v.B16; AESMC v.B16, v.B16
#define LAST(key, v) AESE key.B16, v.B16; VEOR V26.B16, v.B16, v.B16
#define ROUND(op, key) \
	op(key, V0); op(key, V1); op(key, V2); op(key, V3); op(key, V4); op(key, V5); op(key, V6); op(key, V7)

// func encryptGroups(rounds *[176]byte, data []byte)
TEXT ·encryptGroups(SB), NOSPLIT, $0-32
	MOVD   rounds+0(FP), R0
	MOVD   data_base+8(FP), R1
	MOVD   data_len+16(FP), R2
	MOVD   R1, R3
	VLD1.P 64(R0), [V16.B16, V17.B16, V18.B16, V19.B16]
	VLD1.P 64(R0), [V20.B16, V21.B16, V22.B16, V23.B16]
	VLD1   (R0), [V24.B16, V25.B16, V26.B16]

group:
	SUBS   $128, R2
	BLO    done
	VLD1.P 64(R1), [V0.B16, V1.B16, V2.B16, V3.B16]
	VLD1.P 64(R1), [V4.B16, V5.B16, V6.B16, V7.B16]
	ROUND(STEP, V16); ROUND(STEP, V17); ROUND(STEP, V18)
	ROUND(STEP, V19); ROUND(STEP, V20); ROUND(STEP, V21)
	ROUND(STEP, V22); ROUND(STEP, V23); ROUND(STEP, V24)
	ROUND(LAST, V25)
	VST1.P [V0.B16, V1.B16, V2.B16, V3.B16], 64(R3)
	VST1.P [V4.B16, V5.B16, V6.B16, V7.B16], 64(R3)
	B      group

done:
	RET
