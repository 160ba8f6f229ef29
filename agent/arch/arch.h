#pragma once

/* All that the agent needs to know about each architecture. */

#include <stdbool.h>
#include <stdint.h>

/* Whether the kernel leaves pages that are in memory out of a stack dump. */
#ifdef __s390x__
#define ARCH_CUTS_STACK_DUMPS 1
#else
#define ARCH_CUTS_STACK_DUMPS 0
#endif

/* The user registers that unwinding needs, in the numbering of the kernel's asm/perf_regs.h. */
struct user_registers {
	uint64_t mask;
	/* These go by place in a sample, which leaves out the registers that are not in the
	 * mask. */
	unsigned stack_pointer;
	unsigned frame_pointer;	   /* 0 unless the kernel's walk by it can add to a dump */
	unsigned program_counter;  /* 0 unless the host has a use for the generated code there */
	uint64_t counts;	   /* a bit for each that unwind tables may read as numbers */
	uint64_t program_counters; /* a bit for each that holds it */
	uint8_t narrow_program_counter; /* where a 32-bit process has it as well; else 0 */
	uint8_t saved_stack_pointer;	/* its word in the kernel's struct pt_regs */
	/* Where no release has moved that struct: how far it lies before the kernel stack's end. */
	uint8_t saved_depth;
	uint16_t kernel_stack_size;
};

/* By the kernel's machine name, which need not be the agent's. The mask is 0 if it is unknown. */
struct user_registers arch_user_registers(const char *machine);
/* Whether a tracepoint's sample has the kernel's callers. */
bool arch_perf_walks_from_tracepoints(const char *machine);
/* The counter that KVM offsets for its guests, or 0. */
uint64_t arch_cycles(void);
