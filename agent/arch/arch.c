#include "agent/arch/arch.h"

#include "agent/system/glob.h"
#include "common/util.h"

static const struct {
	const char *machines;
	struct user_registers registers;
} architectures[] = {
	/* Without the segment registers. OpenSSL's big numbers size their frames by r9. */
	{"x86_64",
	 {.mask = 0xff01ff,
	  .stack_pointer = 7,
	  .frame_pointer = 6,
	  .program_counter = 8,
	  .counts = 1 << 10,
	  .program_counters = 1 << 8,
	  .saved_stack_pointer = 19}},
	{"i?86",
	 {.mask = 0x1ff,
	  .stack_pointer = 7,
	  .program_counters = 1 << 8,
	  .saved_stack_pointer = 15,
	  .saved_depth = 76,
	  .kernel_stack_size = 8192}},
	{"aarch64*",
	 {.mask = 0x1ffffffff,
	  .stack_pointer = 31,
	  .frame_pointer = 29,
	  .program_counters = UINT64_C(1) << 32,
	  .narrow_program_counter = 15,
	  .saved_stack_pointer = 31}},
	{"arm*",
	 {.mask = 0xffff,
	  .stack_pointer = 13,
	  .program_counters = 1 << 15,
	  .saved_stack_pointer = 13,
	  .saved_depth = 80,
	  .kernel_stack_size = 8192}},
	/* With the floating-point registers, where leaf functions park r14 and r15. */
	{"s390x",
	 {.mask = 0x3ffffffff,
	  .stack_pointer = 15,
	  .program_counters = UINT64_C(1) << 33,
	  .saved_stack_pointer = 18}},
	{"riscv*",
	 {.mask = 0xffffffff, .stack_pointer = 2, .program_counters = 1, .saved_stack_pointer = 2}},
	/* Without k0 and k1, at which the kernel warns. */
	{"mips",
	 {.mask = 0xf3ffffff,
	  .stack_pointer = 27,
	  .program_counters = 1,
	  .saved_stack_pointer = 37,
	  .saved_depth = 216,
	  .kernel_stack_size = 8192}},
};

struct user_registers arch_user_registers(const char *machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++) {
		if (glob_matches(architectures[i].machines, machine))
			return architectures[i].registers;
	}
	return (struct user_registers){0};
}

bool arch_perf_walks_from_tracepoints(const char *machine)
{
	return !glob_matches("arm*", machine) && !glob_matches("mips*", machine);
}

uint64_t arch_cycles(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}
