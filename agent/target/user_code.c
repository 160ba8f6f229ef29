#include "agent/target/user_code.h"

#include "agent/target/processes.h"
#include "common/util.h"

enum {
	SPANS_BETWEEN_PRUNINGS = 4096
};

static struct {
	struct code_set in_use;
	struct code_set recent; /* what lived at the last pruning, and all that was mapped since */
	size_t pruned_count;
} code;

void user_code_add(uint64_t start, uint64_t end)
{
	code_set_add(&code.in_use, start, end);
	code_set_add(&code.recent, start, end);
}

struct stack_filter user_code_filter(uint64_t stack_pointer, bool is_32_bit, const char *machine)
{
	return (struct stack_filter){.code = &code.in_use,
				     .stack_pointer = stack_pointer,
				     .big_endian = NATIVE_ORDER,
				     .is_32_bit = is_32_bit,
				     .signs_pointers = starts_with(machine, "aarch64")};
}

static void add_map(const tw_Map *map, const char *path)
{
	(void)path;
	user_code_add(map->start, map->end);
}

/* A process is dropped only at the second pruning after its end, long after its last sample. */
void user_code_prune(void)
{
	if (code.recent.count < code.pruned_count + SPANS_BETWEEN_PRUNINGS)
		return;
	code_set_clear(&code.in_use);
	code.in_use = code.recent;
	memset(&code.recent, 0, sizeof(code.recent));
	processes_for_each_map(NULL, add_map);
	code.pruned_count = code.recent.count;
}

void user_code_forget(void)
{
	if (!code.in_use.count)
		return;
	code_set_clear(&code.in_use);
	code_set_clear(&code.recent);
	code.pruned_count = 0;
}
