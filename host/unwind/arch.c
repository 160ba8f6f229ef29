#include "host/unwind/arch.h"

#include "host/unwind/fetch.h"

enum {
	LONGEST_CALL = 8
};

const struct arch *arch_find(const struct architecture *architecture)
{
	static const struct arch *const by_id[ARCH_COUNT] = {
		[ARCH_X86_64] = &arch_x86_64, [ARCH_I386] = &arch_i386,
		[ARCH_ARM64] = &arch_arm64,   [ARCH_ARM] = &arch_arm,
		[ARCH_S390X] = &arch_s390x,   [ARCH_RISCV64] = &arch_riscv64,
		[ARCH_MIPS] = &arch_mips,
	};

	return by_id[architecture->id];
}

bool arch_is_at_system_call(const struct arch *arch, const struct image *image, uint64_t address)
{
	uint8_t around[LONGEST_CALL];

	return arch->is_at_system_call &&
	       fetch_code(arch, image, address - sizeof(around) / 2, around, sizeof(around)) &&
	       arch->is_at_system_call(around + sizeof(around));
}

bool arch_follows_call(const struct arch *arch, const struct image *image, uint64_t address,
		       bool mode_bit)
{
	uint8_t before[LONGEST_CALL];

	return !arch->follows_call ||
	       fetch_code(arch, image, address - LONGEST_CALL, before, LONGEST_CALL) <
		       LONGEST_CALL ||
	       arch->follows_call(before + LONGEST_CALL, mode_bit);
}

int arch_slot(const struct arch *arch, uint64_t dwarf_number)
{
	if (dwarf_number < FIRST_HIGH_SLOT)
		return (int)dwarf_number;
	for (int slot = FIRST_HIGH_SLOT; slot < SLOT_COUNT; slot++)
		if (arch->high_registers[slot - FIRST_HIGH_SLOT] == dwarf_number)
			return slot;
	return NO_SLOT;
}

int arch_dwarf_number(const struct arch *arch, unsigned slot)
{
	return slot < FIRST_HIGH_SLOT ? (int)slot : arch->high_registers[slot - FIRST_HIGH_SLOT] ?: -1;
}
