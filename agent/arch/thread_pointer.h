#pragma once

/*
 * For one file of a library that links no libc. Before ARMv7 the compiler reads thread-local
 * variables through this routine, which no shared libc exports. The kernel's is at 0xffff0fe0.
 */
#if defined(__arm__) && __ARM_ARCH < 7
__asm__(".pushsection .text\n"
	".arm\n"
	".global __aeabi_read_tp\n"
	".hidden __aeabi_read_tp\n"
	".type __aeabi_read_tp, %function\n"
	"__aeabi_read_tp:\n"
	"mvn r0, #0xf000\n"
	"sub pc, r0, #31\n"
	".size __aeabi_read_tp, 8\n"
	".popsection");
#endif
