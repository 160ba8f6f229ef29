#include "agent/arch/arch.h"

#include "agent/system/glob.h"
#include "common/util.h"

static const struct {
	const char *machines;
	struct user_registers registers;
} architectures[] = {
	{"x86_64", {0xff01ff, 7}},   {"i?86", {0x1ff, 7}},	   {"aarch64*", {0x1ffffffff, 31}},
	{"arm*", {0xffff, 13}},	     {"s390x", {0x3ffffffff, 15}}, /* with the FPRs, where leaf
								      functions park r14 and r15 */
	{"riscv*", {0xffffffff, 2}},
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
	return !glob_matches("arm*", machine);
}

uint64_t arch_cycles(void)
{
#if defined(__x86_64__) || defined(__i386__)
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}
