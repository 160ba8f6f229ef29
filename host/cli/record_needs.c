#include "host/cli/record_needs.h"

#include <linux/perf_event.h>

#include "host/capture/kernel_files.h"
#include "host/cli/target_images.h"

enum {
	SPACE_SLOTS = 1024
};

enum need_state {
	NEED_UNKNOWN,
	NEED_LACKING, /* a file that nothing has touched yet */
	NEED_WANTED,
	NEED_SETTLED,
};

struct space_verdict {
	uint64_t generation;
	bool known, has_lacking;
};

struct record_needs {
	struct session *session;
	const struct image_options *images;
	enum need_state symbols, types;
	bool hit_transient_code;
	VECTOR(uint8_t) event_states, file_states; /* by index */
	VECTOR(const struct mapped_file *) wanted_files;
	uint64_t wanted_since;
	struct space_verdict verdicts[SPACE_SLOTS];
};

struct record_needs *record_needs_new(struct session *session, const struct image_options *images)
{
	struct record_needs *needs = NEW(struct record_needs);

	needs->session = session;
	needs->images = images;
	return needs;
}

static void start_waiting(struct record_needs *needs)
{
	if (!needs->wanted_since)
		needs->wanted_since = clock_now();
}

static void want(struct record_needs *needs, enum need_state *state)
{
	if (*state != NEED_UNKNOWN)
		return;
	*state = NEED_WANTED;
	start_waiting(needs);
}

static bool is_lacking(struct record_needs *needs, const struct mapped_file *file)
{
	uint8_t *state = vector_slot(&needs->file_states, file->index);

	if (*state == NEED_UNKNOWN)
		*state = target_image_is_wanted(needs->session, needs->images, file) ? NEED_LACKING
										     : NEED_SETTLED;
	return *state == NEED_LACKING;
}

static bool maps_lacking_file(struct record_needs *needs, const struct address_space *space)
{
	struct space_verdict *verdict = &needs->verdicts[space->generation % SPACE_SLOTS];

	if (verdict->known && verdict->generation == space->generation)
		return verdict->has_lacking;
	*verdict = (struct space_verdict){.generation = space->generation, .known = true};
	vector_for_each(mapping, &space->mappings)
		verdict->has_lacking |= mapping->file && is_lacking(needs, mapping->file);
	return verdict->has_lacking;
}

static void note_address(struct record_needs *needs, const struct address_space *space,
			 uint64_t address)
{
	const struct mapping *mapping = address_space_find(space, address);

	if (!mapping || !mapping->file || !is_lacking(needs, mapping->file))
		return;
	needs->file_states.items[mapping->file->index] = NEED_WANTED;
	vector_push(&needs->wanted_files, mapping->file);
	start_waiting(needs);
	memset(needs->verdicts, 0, sizeof(needs->verdicts));
}

/* Any word may be a return address. That costs far less than unwinding, and misses none. */
static void note_words(struct record_needs *needs, const struct record *record, struct bytes words,
		       unsigned size)
{
	const struct address_space *space = record->space;
	uint64_t low = space->mappings.items[0].start, high = vector_last(&space->mappings).end;
	/* Pointer authentication signs the bits above the address space. */
	uint64_t mask = strcmp(record->target->arch, "arm64") == 0
				? UINT64_MAX >> __builtin_clzll(high | 1)
				: UINT64_MAX;

	for (size_t at = 0; size && at + size <= words.size; at += size) {
		uint64_t word =
			load_uint(words.data + at, size, record->target->about.big_endian) & mask;

		if (word >= low && word < high)
			note_address(needs, space, word);
	}
}

static void note_files(struct record_needs *needs, const struct record *record)
{
	const struct raw_stack *stack = record->stack;

	note_address(needs, record->space, record->address);
	if (!stack)
		return;
	note_words(needs, record, stack->callchain, stack->address_size);
	note_words(needs, record, stack->registers, sizeof(uint64_t));
	note_words(needs, record, stack->memory,
		   stack->register_abi == PERF_SAMPLE_REGS_ABI_32 ? sizeof(uint32_t)
								  : sizeof(uint64_t));
}

static void note_event(struct record_needs *needs, const struct event *event)
{
	uint8_t *state = vector_slot(&needs->event_states, event->index);

	if (*state == NEED_SETTLED || !event->format)
		return;
	*state = NEED_SETTLED;
	if (format_needs_kallsyms(event->format))
		want(needs, &needs->symbols);
	if (format_needs_btf(event->format) || needs->session->options->tracer.arguments)
		want(needs, &needs->types);
}

void record_needs_note(struct record_needs *needs, const struct record *record)
{
	if (!record->event)
		return;
	note_event(needs, record->event);
	if (record->type != RECORD_SAMPLE && !record->stack)
		return;
	if (record->in_kernel) {
		want(needs, &needs->symbols);
		needs->hit_transient_code |=
			!kernel_files_cache_covers(needs->session, record->address);
	}
	if (record->space && maps_lacking_file(needs, record->space))
		note_files(needs, record);
}

void record_needs_meet(struct record_needs *needs, uint64_t age)
{
	bool due = needs->wanted_since && clock_now() - needs->wanted_since >= age;
	bool symbols_are_cached = needs->session->kernel_code.start;

	if (needs->symbols == NEED_WANTED && (due || symbols_are_cached)) {
		needs->symbols = NEED_SETTLED;
		kernel_files_add_symbols(needs->session, false);
	}
	if (!due)
		return;
	needs->wanted_since = 0;
	if (needs->types == NEED_WANTED) {
		needs->types = NEED_SETTLED;
		kernel_files_add_types(needs->session);
	}
	vector_for_each(file, &needs->wanted_files)
		/* Another path may have led to the same contents. */
		if (target_image_is_wanted(needs->session, needs->images, *file))
			target_image_fetch(needs->session, (*file)->path, &(*file)->identity);
	needs->wanted_files.count = 0;
}

void record_needs_meet_last(struct record_needs *needs)
{
	if (needs->hit_transient_code ||
	    (needs->symbols == NEED_SETTLED && kernel_files_are_stale(needs->session))) {
		needs->symbols = NEED_SETTLED;
		kernel_files_add_symbols(needs->session, true);
	}
	record_needs_meet(needs, 0);
}

void record_needs_free(struct record_needs *needs)
{
	vector_free(&needs->event_states);
	vector_free(&needs->file_states);
	vector_free(&needs->wanted_files);
	free(needs);
}
