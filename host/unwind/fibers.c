#include "host/unwind/fibers.h"

/* glibc does not export this code, and on most machines its table claims that it has a caller. */
static const struct fiber_root {
	const struct arch *arch;
	const char *code;
	unsigned size;
	unsigned return_offset;
	bool occurs_after_calls; /* in other code, as it is short */
} roots[] = {
	{&arch_x86_64, "\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff", 10, 0, false},
	{&arch_i386, "\xc3\x8d\x24\x9c", 4, 1, false},
	{&arch_arm64, "\x1f\x20\x03\xd5\xe0\x03\x13\xaa", 8, 0, true},
	{&arch_arm64, "\x1f\x20\x03\xd5\xe0\x03\x13\xaa", 8, 4, true},
	{&arch_arm, "\x04\x00\xb0\xe1", 4, 0, true},
	{&arch_s390x, "\x0d\xe7\xb9\x02\x00\x88\xa7\x84\x00\x05\xb9\x04\x00\x28\x07\xf9", 16, 2,
	 false},
	{&arch_riscv64, "\x82\x94\x4a\x85\x63\x04\x09\x00", 8, 2, false},
	{&arch_mips, "\x25\xe0\x20\x02\x07\x00\x00\x12", 8, 0, false},
	{&arch_mips, "\x02\x20\xe0\x25\x12\x00\x00\x07", 8, 0, false},
};

static bool is_at_root(const struct fiber_root *root, const struct code *code)
{
	uint64_t start = code->address - root->return_offset;

	return image_has_code(code->image, start, root->code, root->size) &&
	       !(root->occurs_after_calls &&
		 arch_follows_call(root->arch, code->image, start, false));
}

bool is_fiber_root(const struct arch *arch, const struct code *code)
{
	for (size_t i = 0; !code->interrupted && i < ARRAY_SIZE(roots); i++)
		if (roots[i].arch == arch && is_at_root(&roots[i], code))
			return true;
	return false;
}
