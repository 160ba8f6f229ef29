#include "host/unwind/jit/trampolines.h"

#include "host/unwind/rules.h"

enum {
	FRAME_SIZE = 16 /* the return address, above a word that may hold the frame pointer */
};

/* Their sizes tell them apart. */
static const struct {
	const struct arch *arch;
	uint8_t size;
	uint8_t framed_from, framed_until; /* the offsets at which the frame exists */
	bool saves_frame_pointer;
} kinds[] = {
	{&arch_x86_64, 11, 4, 10, false}, /* sub, call, add, ret */
	{&arch_x86_64, 15, 8, 14, false}, /* the same after endbr64 */
	{&arch_x86_64, 8, 1, 7, true},	  /* push, mov, call, pop, ret */
	{&arch_x86_64, 12, 5, 11, true},  /* the same after endbr64 */
	{&arch_arm64, 20, 4, 16, true},	  /* stp, mov, blr, ldp, ret */
	{&arch_arm64, 24, 8, 20, true},	  /* the same after bti */
	{&arch_arm64, 28, 8, 20, true},	  /* the same between paciasp and autiasp */
};

bool python_trampoline_rule(const struct arch *arch, const struct jit_function *function,
			    uint64_t offset, struct rule *rule)
{
	if (!function->name || !starts_with(function->name, PYTHON_PREFIX))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (kinds[i].arch != arch || kinds[i].size != function->size)
			continue;
		if (offset < kinds[i].framed_from || offset >= kinds[i].framed_until) {
			just_called_rule(arch, rule);
			return true;
		}
		unsigned link =
			arch->link_slot == NO_SLOT ? arch->pc_slot : (unsigned)arch->link_slot;

		rule_start(rule, arch->sp_slot, FRAME_SIZE, link);
		rule_saved_at(rule, link, -FRAME_SIZE / 2);
		if (kinds[i].saves_frame_pointer)
			rule_saved_at(rule, (unsigned)arch->frame_slot, -FRAME_SIZE);
		return true;
	}
	return false;
}
