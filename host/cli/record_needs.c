#include "host/cli/record_needs.h"

#include "host/capture/capture.h"
#include "host/capture/some_symbols.h"
#include "host/capture/transfers.h"
#include "host/cli/deep_stacks.h"
#include "host/cli/new_kernel_code.h"
#include "host/cli/sampled_files.h"
#include "host/cli/thread_policies.h"

enum need_state {
	NEED_UNKNOWN,
	NEED_WANTED,
	NEED_SETTLED,
};

struct record_needs {
	struct session *session;
	struct sampled_files *files;
	struct deep_stacks deep_stacks;
	enum need_state symbols, types;
	VECTOR(uint8_t) event_states; /* by index */
	struct new_kernel_code code;
	struct some_symbols some_symbols;
	struct thread_policies policies;
};

struct record_needs *record_needs_new(struct session *session, const struct image_options *images)
{
	struct record_needs *needs = NEW(struct record_needs);

	needs->session = needs->code.update.session = needs->some_symbols.session = session;
	if (session->kernel_code.takes_only_some) {
		needs->code.some_symbols = &needs->some_symbols;
		needs->symbols = NEED_SETTLED;
	}
	needs->files = sampled_files_new(session, images);
	return needs;
}

static void want(enum need_state *state)
{
	if (*state == NEED_UNKNOWN)
		*state = NEED_WANTED;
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

static void note_named_fields(struct some_symbols *symbols, const struct record *record)
{
	struct format *format = record->event->format;
	size_t count = 0;
	const struct field *fields =
		format && format_needs_kallsyms(format) ? format_fields(format, &count) : NULL;

	for (size_t i = 0; i < count; i++) {
		if (fields[i].size >= record->target->about.long_size)
			some_symbols_want_if_code(symbols,
						  field_number(&fields[i], record->payload));
	}
}

void record_needs_note(struct record_needs *needs, const struct record *record)
{
	if (!record->event)
		return;
	note_event(needs, record->event);
	if (needs->code.some_symbols)
		note_named_fields(&needs->some_symbols, record);
	if (needs->session->options->latency)
		thread_policies_note(&needs->policies, needs->session, record);
	if (record->type != RECORD_SAMPLE && !record->stack)
		return;
	if (record->in_kernel)
		want(&needs->symbols);
	new_kernel_code_note(&needs->code, record);
	sampled_files_note(needs->files, record);
	deep_stacks_note(&needs->deep_stacks, record);
}

bool record_needs_meet(struct record_needs *needs)
{
	if (needs->symbols == NEED_WANTED) {
		needs->symbols = NEED_SETTLED;
		kernel_files_add_symbols(needs->session);
	}
	if (needs->types == NEED_WANTED) {
		needs->types = NEED_SETTLED;
		kernel_files_add_types(needs->session);
	}
	if (needs->code.some_symbols)
		return some_symbols_fetch(&needs->some_symbols, false);
	return needs->symbols != NEED_SETTLED || !new_kernel_code_follow(&needs->code);
}

void record_needs_meet_last(struct record_needs *needs)
{
	some_symbols_fetch(&needs->some_symbols, true);
	record_needs_meet(needs);
	/* An event's text may name a function of a module too. */
	needs->code.may_have_new_module = true;
	while (!record_needs_meet(needs) || transfers_are_pending(&needs->session->transfers))
		capture_wait(needs->session->capture);
}

void record_needs_free(struct record_needs *needs)
{
	sampled_files_free(needs->files);
	new_kernel_code_free(&needs->code);
	some_symbols_free(&needs->some_symbols);
	thread_policies_free(&needs->policies, needs->session);
	vector_free(&needs->event_states);
	free(needs);
}
