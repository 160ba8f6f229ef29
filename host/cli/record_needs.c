#include "host/cli/record_needs.h"

#include <linux/perf_event.h>

#include "host/capture/kernel_files.h"
#include "host/cli/sampled_files.h"

enum {
	/* The kernel places BPF programs at multiples of this. */
	CODE_CHUNK_SIZE = 64,
	MAX_DOUBLINGS = 16
};

enum need_state {
	NEED_UNKNOWN,
	NEED_WANTED,
	NEED_SETTLED,
};

struct record_needs {
	struct session *session;
	struct sampled_files *files;
	enum need_state symbols, types;
	VECTOR(uint8_t) event_states; /* by index */
	/* Kernel code that cached symbols do not cover, such as a BPF program or a new module. */
	struct map strange_chunks[2]; /* the second for callers */
	bool hit_transient_code, may_have_new_module;
	uint64_t symbols_time; /* when they were last added */
	unsigned rereadings;
};

struct record_needs *record_needs_new(struct session *session, const struct image_options *images)
{
	struct record_needs *needs = NEW(struct record_needs);

	needs->session = session;
	needs->files = sampled_files_new(session, images);
	return needs;
}

static void want(enum need_state *state)
{
	if (*state == NEED_UNKNOWN)
		*state = NEED_WANTED;
}

static bool is_new_code(struct record_needs *needs, uint64_t address, bool is_caller)
{
	return address && !kernel_files_cache_covers(needs->session, address) &&
	       !map_put(&needs->strange_chunks[is_caller], address / CODE_CHUNK_SIZE, needs);
}

/* Callers such as the kernel's start-up code lie outside too, so they only prompt a check. */
static void note_kernel_code(struct record_needs *needs, const struct record *record)
{
	const struct raw_stack *stack = record->stack;
	struct cursor chain =
		cursor_over(stack ? stack->callchain : NO_BYTES, record->target->about.big_endian);

	want(&needs->symbols);
	if (is_new_code(needs, record->address, false))
		needs->hit_transient_code = needs->may_have_new_module = true;
	while (stack && stack->address_size && cursor_left(&chain) >= stack->address_size) {
		uint64_t address = cursor_uint(&chain, stack->address_size);

		if (address == (uint64_t)PERF_CONTEXT_USER)
			break;
		needs->may_have_new_module |= is_new_code(needs, address, true);
	}
}

static void note_event(struct record_needs *needs, const struct event *event)
{
	uint8_t *state = vector_slot(&needs->event_states, event->index);

	if (*state == NEED_SETTLED || !event->format)
		return;
	*state = NEED_SETTLED;
	if (format_needs_kallsyms(event->format))
		want(&needs->symbols);
	if (format_needs_btf(event->format) || needs->session->options->tracer.arguments)
		want(&needs->types);
}

void record_needs_note(struct record_needs *needs, const struct record *record)
{
	if (!record->event)
		return;
	note_event(needs, record->event);
	if (record->type != RECORD_SAMPLE && !record->stack)
		return;
	if (record->in_kernel)
		note_kernel_code(needs, record);
	sampled_files_note(needs->files, record);
}

/* Records are still noted meanwhile, so what they ask for is cleared first. */
static void add_symbols(struct record_needs *needs, bool afresh)
{
	needs->symbols = NEED_SETTLED;
	needs->hit_transient_code &= !afresh;
	kernel_files_add_symbols(needs->session, afresh);
	needs->symbols_time = clock_now();
	needs->rereadings += afresh;
}

void record_needs_meet(struct record_needs *needs, uint64_t rest)
{
	if (needs->symbols == NEED_WANTED)
		add_symbols(needs, false);
	if (needs->types == NEED_WANTED) {
		needs->types = NEED_SETTLED;
		kernel_files_add_types(needs->session);
	}
	if (clock_now() - needs->symbols_time < rest << MIN(needs->rereadings, MAX_DOUBLINGS))
		return;
	bool checks_modules = needs->may_have_new_module;

	needs->may_have_new_module = false;
	if (needs->hit_transient_code || (checks_modules && kernel_files_are_stale(needs->session)))
		add_symbols(needs, true);
}

void record_needs_meet_last(struct record_needs *needs)
{
	if (needs->hit_transient_code)
		needs->symbols = NEED_SETTLED;
	needs->may_have_new_module = needs->symbols == NEED_SETTLED;
	record_needs_meet(needs, 0);
}

void record_needs_free(struct record_needs *needs)
{
	sampled_files_free(needs->files);
	vector_free(&needs->event_states);
	map_free(&needs->strange_chunks[0], NULL);
	map_free(&needs->strange_chunks[1], NULL);
	free(needs);
}
