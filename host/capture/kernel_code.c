#include "host/capture/kernel_code.h"

#include <xxhash.h>

#include "common/util.h"

enum {
	MAX_MODULES = 1 << 14
};

/* A line of /proc/modules: the name and size count, and the address, but not the users. */
static uint64_t add_module(struct kernel_code *code, char *line, uint64_t stamp)
{
	struct code_range range = {0};

	for (unsigned field = 0; line; field++) {
		const char *word = strsep(&line, " ");

		if (field == 1)
			range.size = strtoull(word, NULL, 10);
		else if (field && starts_with(word, "0x"))
			range.start = strtoull(word, NULL, 16);
		else if (field)
			continue;
		stamp = XXH3_64bits_withSeed(word, strlen(word), stamp);
	}
	vector_push(&code->modules, range);
	return stamp;
}

uint64_t kernel_code_read_modules(struct kernel_code *code, char *modules, uint64_t stamp)
{
	code->modules.count = 0;
	for (char *rest = modules; rest && code->modules.count < MAX_MODULES;)
		stamp = add_module(code, strsep(&rest, "\n"), stamp);
	return stamp;
}

static uint64_t address_of(const char *symbols, const char *line_end)
{
	const char *at = strstr(symbols, line_end);

	while (at && at > symbols && at[-1] != '\n')
		at--;
	return at ? strtoull(at, NULL, 16) : 0;
}

void kernel_code_read_symbols(struct kernel_code *code, const char *symbols)
{
	uint64_t start = address_of(symbols, " _stext\n");

	code->core = (struct code_range){start, address_of(symbols, " _etext\n") - start};
}

bool kernel_code_covers(const struct kernel_code *code, uint64_t address)
{
	if (!code->core.start || address - code->core.start < code->core.size)
		return true;
	vector_for_each(range, &code->modules)
		if (address - range->start < range->size)
			return true;
	return false;
}

void kernel_code_free(struct kernel_code *code)
{
	vector_free(&code->modules);
}
