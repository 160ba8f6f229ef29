#include "host/capture/request/request_probes.h"

#include <ctype.h>

#include "host/base/map.h"
#include "host/base/text.h"
#include "host/capture/explain.h"

enum {
	/* The kernel's MAX_EVENT_NAME_LEN, less room for a suffix. */
	MAX_PROBE_NAME = 48
};

/* Without a target to look at, the kernel gets what the user wrote. */
static bool place_unseen(struct request_builder *builder, struct event_spec *spec)
{
	struct arena *arena = &builder->request->arena;
	struct probe_definition only = {.stem = spec->symbol,
					.text = arena_printf(arena, "%s%s%s", spec->symbol,
							     *spec->arguments ? " " : "",
							     spec->arguments)};

	if (probe_needs_target(spec))
		return fail_usage(builder->error,
				  "%s needs a look at the target, so name it with -t", spec->text);
	spec->definitions = arena_copy(arena, &only, sizeof(only));
	spec->definition_count = 1;
	return true;
}

bool probes_place(struct request_builder *builder, struct event_spec *specs, size_t count)
{
	const struct probe_resolver *resolver = builder->resolver;

	if (builder->session->capture)
		return resolver->place(resolver->context,
				       &(struct probe_batch){builder->session, specs, count,
							     builder->program, builder->counting,
							     &builder->request->arena},
				       builder->error);
	for (struct event_spec *spec = specs; spec < specs + count; spec++)
		if (spec->symbol && !spec->definitions && !place_unseen(builder, spec))
			return false;
	return true;
}

/* The stem as the kernel allows it, with a number if an earlier event has it too. */
static const char *name_event(struct arena *arena, const struct event_spec *spec, const char *stem,
			      struct interner *taken)
{
	AUTO(buffer_free) struct buffer name = {0};
	const char *text = spec->alias ?: stem;
	uint64_t unused;

	if (isdigit((unsigned char)*text))
		buffer_add_text(&name, "at_");
	for (; *text && name.size < MAX_PROBE_NAME; text++)
		buffer_add_char(&name, isalnum((unsigned char)*text) ? *text : '_');
	if (spec->on_return && !spec->alias)
		buffer_add_text(&name, "__return");

	size_t length = name.size;

	for (unsigned number = 2; !intern_number(taken, name.data, name.size, &unused); number++) {
		name.size = length;
		buffer_printf(&name, "_%u", number);
	}
	return arena_copy(arena, name.data, name.size);
}

bool probes_prepare(struct request_builder *builder)
{
	struct request *request = builder->request;
	AUTO(interner_free) struct interner taken = {0};

	if (!probes_place(builder, request->events.specs.items, request->events.specs.count))
		return false;
	vector_for_each(spec, &request->events.specs) {
		for (size_t i = 0; i < spec->definition_count; i++) {
			struct probe_definition *each = &spec->definitions[i];

			each->name =
				i && each->event == each[-1].event
					? each[-1].name
					: name_event(&request->arena, spec, each->stem, &taken);
		}
	}
	builder->has_probes = true;
	return true;
}

static bool have_one_place(const char *a, const char *b)
{
	size_t length = strcspn(a, " ");

	return strcspn(b, " ") == length && strncmp(a, b, length) == 0;
}

/* Such as a function that tracing itself uses. A fault in the values would recur at each place. */
static bool is_about_place(const tw_Failure *failure)
{
	return failure->kind == tw_Failure_Kind_BAD_PROBE &&
	       (strstr(failure->detail, "Failed to register") ||
		strstr(failure->detail, "probed address") ||
		strstr(failure->detail, "instruction boundary"));
}

bool probes_do_without(struct request *request, const struct session *session,
		       const tw_Failure *failure)
{
	struct error cause;
	bool dropped = false;

	if (!is_about_place(failure))
		return false;
	vector_for_each(spec, &request->events.specs) {
		size_t kept = 0;

		for (size_t i = 0; i < spec->definition_count; i++)
			if (!have_one_place(spec->definitions[i].text, failure->subject))
				spec->definitions[kept++] = spec->definitions[i];
		if (spec->definition_count && !kept)
			return false;
		dropped |= kept < spec->definition_count;
		spec->definition_count = kept;
	}
	if (dropped) {
		explain_failure(session, failure, &cause);
		warn_user("%s: going on without one place: %s", session->name, cause.text);
	}
	return dropped;
}
