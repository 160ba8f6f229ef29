#include "host/cli/new_kernel_code.h"

#include <linux/perf_event.h>

enum {
	/* The kernel places modules and BPF programs at multiples of these. */
	MODULE_ALIGNMENT = 4096,
	PROGRAM_ALIGNMENT = 64,
	MAX_DOUBLINGS = 16
};

/* Reading the symbols is slow on a board, and each copy takes megabytes. */
#define FIRST_REST (2 * SECOND)

/* True if it lies outside the known code. */
static bool note_address(struct new_kernel_code *code, uint64_t address)
{
	if (!address || kernel_files_cache_covers(code->update.session, address))
		return false;
	code->may_have_new_module |= !map_put(&code->pages, address / MODULE_ALIGNMENT, code);
	return true;
}

void new_kernel_code_note(struct new_kernel_code *code, const struct record *record)
{
	const struct raw_stack *stack = record->stack;

	if (!record->in_kernel)
		return;
	if (note_address(code, record->address))
		code->hit_transient_code |=
			!map_put(&code->chunks, record->address / PROGRAM_ALIGNMENT, code);
	if (!stack || !stack->address_size)
		return;
	/* The kernel's own start-up code lies outside too, so a caller only prompts a check. */
	for (struct cursor chain = cursor_over(stack->callchain, record->target->about.big_endian);
	     cursor_left(&chain) >= stack->address_size;) {
		uint64_t address = cursor_uint(&chain, stack->address_size);

		if (address == (uint64_t)PERF_CONTEXT_USER)
			break;
		if (address < (uint64_t)PERF_CONTEXT_MAX)
			note_address(code, address);
	}
}

void new_kernel_code_rest(struct new_kernel_code *code)
{
	code->next_reading = clock_now() + (FIRST_REST << code->doublings);
	code->doublings = MIN(code->doublings + 1, MAX_DOUBLINGS);
}

bool new_kernel_code_follow(struct new_kernel_code *code)
{
	struct symbols_update *update = &code->update;

	if (!update->busy && code->may_have_new_module) {
		code->may_have_new_module = false;
		symbols_update_check_modules(update);
	}
	if (!update->busy && (update->modules_changed ||
			      (code->hit_transient_code && clock_now() >= code->next_reading))) {
		code->hit_transient_code = false;
		new_kernel_code_rest(code);
		symbols_update_read(update);
	}
	return update->busy;
}

void new_kernel_code_free(struct new_kernel_code *code)
{
	symbols_update_cancel(&code->update);
	map_free(&code->pages, NULL);
	map_free(&code->chunks, NULL);
}
