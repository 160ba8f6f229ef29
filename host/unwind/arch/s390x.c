#include "host/unwind/arch.h"

#define NONE NO_COLUMN
#define GENERAL 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
/* f0 to f15. Leaf functions keep general registers in them, the return address included. */
#define FLOATING 16, 20, 17, 21, 18, 22, 19, 23, 24, 28, 25, 29, 26, 30, 27, 31
/* The access registers and the floating-point control word. */
#define BETWEEN NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE

/* No distribution builds with a back chain, so there is nothing to guess from. */
const struct arch arch_s390x = {
	.word_size = 8,
	.sp_column = 15,
	.pc_column = PC_COLUMN,
	.link_column = 14,
	.frame_column = NO_COLUMN,
	.cfa_above_sp = 160,
	.plt_header_size = 32,
	/* The kernel reports the floating-point registers as it last saved them. */
	.stale_columns = 0xffff0000,
	.perf_order = COLUMNS(GENERAL, FLOATING, NONE, PC_COLUMN),
	.signal_order = COLUMNS(PC_COLUMN, GENERAL, BETWEEN, FLOATING),
	.trampolines =
		(const struct trampoline[]){
			TRAMPOLINE("\x0a\x77", 0, 184),
			TRAMPOLINE("\x0a\xad", 0, 344),
			{0},
		},
};
