/* A jitdump file in two parts, and the lines and unwind tables of each function in it. */
#include "host/unwind/jit/tables.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct target target = {.architecture = &architectures[ARCH_X86_64]};
	struct jit_dump dump = {0};
	struct arena arena = {0};
	struct rule rule;

	jit_dump_add(&dump, 0, (struct bytes){data, size / 2}, 0);
	jit_dump_add(&dump, size / 2, (struct bytes){data + size / 2, size - size / 2}, -1);
	vector_for_each(entry, &dump.functions) {
		const struct jit_function *function = *entry;

		if (!jit_dump_find(&dump, function->start + function->size - 1, function->time))
			abort();
		jit_function_line(function, function->start);
		jit_table_rule(&target, &arch_x86_64, function, function->size / 2, &arena, &rule);
	}
	arena_free(&arena);
	jit_dump_free(&dump);
	return 0;
}
