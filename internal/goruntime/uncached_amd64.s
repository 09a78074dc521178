#include "textflag.h"

// func ClearUncached(lines [][64]byte)
TEXT ·ClearUncached(SB), NOSPLIT, $0-24
	MOVQ  lines_base+0(FP), DI
	MOVQ  lines_len+8(FP), CX
	PXOR  X0, X0
	TESTQ CX, CX
	JEQ   done

line:
	MOVNTO X0, 0(DI)
	MOVNTO X0, 16(DI)
	MOVNTO X0, 32(DI)
	MOVNTO X0, 48(DI)
	ADDQ   $64, DI
	DECQ   CX
	JNE    line
	SFENCE // such stores are otherwise not ordered with later ones

done:
	RET
