#include "host/cli/new_kernel_code.h"

#include <linux/perf_event.h>

#include "host/model/transient_code.h"

enum {
	MODULE_ALIGNMENT = 4096
};

/* True if it lies outside the known code. */
static bool note_address(struct new_kernel_code *code, const struct target *target,
			 uint64_t address)
{
	if (address && code->some_symbols)
		some_symbols_want(code->some_symbols, address);
	if (!address || code->some_symbols ||
	    kernel_files_cache_covers(code->update.session, address) ||
	    transient_code_at(target, address))
		return false;
	code->may_have_new_module |= !map_put(&code->pages, address / MODULE_ALIGNMENT, code);
	return true;
}

void new_kernel_code_note(struct new_kernel_code *code, const struct record *record)
{
	const struct raw_stack *stack = record->stack;

	if (!record->in_kernel)
		return;
	code->hit_unknown_code |= note_address(code, record->target, record->address);
	if (!stack || !stack->address_size)
		return;
	for (struct cursor others =
		     cursor_over(stack->other_callers, record->target->about.big_endian);
	     cursor_left(&others) >= sizeof(uint64_t);)
		note_address(code, record->target, cursor_u64(&others));
	/* The kernel's own start-up code lies outside too, so a caller only prompts a check. */
	for (struct cursor chain = cursor_over(stack->callchain, record->target->about.big_endian);
	     cursor_left(&chain) >= stack->address_size;) {
		uint64_t address = cursor_uint(&chain, stack->address_size);

		if (address == (uint64_t)PERF_CONTEXT_USER)
			break;
		if (address < (uint64_t)PERF_CONTEXT_MAX)
			note_address(code, record->target, address);
	}
}

bool new_kernel_code_follow(struct new_kernel_code *code)
{
	struct symbols_update *update = &code->update;

	if (!update->busy && code->may_have_new_module) {
		code->may_have_new_module = false;
		symbols_update_check_modules(update);
	}
	if (!update->busy &&
	    (update->modules_changed || (code->hit_unknown_code && !code->has_read))) {
		code->has_read = true;
		symbols_update_read(update);
	}
	return update->busy;
}

void new_kernel_code_free(struct new_kernel_code *code)
{
	symbols_update_cancel(&code->update);
	map_free(&code->pages, NULL);
}
