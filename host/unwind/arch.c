#include "host/unwind/arch.h"

static const struct {
	const char *kernel;
	const struct arch *wide, *narrow;
} architectures[] = {
	{"x86_64", &arch_x86_64, &arch_i386}, {"i386", NULL, &arch_i386},
	{"arm64", &arch_arm64, &arch_arm},    {"arm", NULL, &arch_arm},
	{"s390x", &arch_s390x, NULL},	      {"riscv64", &arch_riscv64, NULL},
};

const struct arch *arch_find(const char *kernel_arch, bool process_is_32_bit)
{
	for (size_t i = 0; i < ARRAY_SIZE(architectures); i++)
		if (strcmp(architectures[i].kernel, kernel_arch) == 0)
			return process_is_32_bit ? architectures[i].narrow : architectures[i].wide;
	return NULL;
}
