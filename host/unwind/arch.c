#include "host/unwind/arch.h"

enum {
	LONGEST_CALL = 8
};

const struct arch *arch_find(const struct architecture *architecture)
{
	static const struct arch *const by_id[ARCH_COUNT] = {
		[ARCH_X86_64] = &arch_x86_64, [ARCH_I386] = &arch_i386,
		[ARCH_ARM64] = &arch_arm64,   [ARCH_ARM] = &arch_arm,
		[ARCH_S390X] = &arch_s390x,   [ARCH_RISCV64] = &arch_riscv64,
	};

	return by_id[architecture->id];
}

bool arch_follows_call(const struct arch *arch, const struct image *image, uint64_t address,
		       bool mode_bit)
{
	struct bytes before = image_bytes_at(image, address - LONGEST_CALL);

	return !arch->follows_call || before.size < LONGEST_CALL ||
	       arch->follows_call(before.data + LONGEST_CALL, mode_bit);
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
