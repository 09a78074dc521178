#include "textflag.h"

// func wordOfG(offset uintptr) uintptr
TEXT ·wordOfG(SB), NOSPLIT, $0-8
	MOVL (TLS), AX
	ADDL offset+0(FP), AX
	MOVL (AX), AX
	MOVL AX, ret+4(FP)
	RET
