#include "host/capture/request/span_probes.h"

#include <ctype.h>

#include "host/base/buffer.h"

/* By which the analysis tells a call that returned from those that a longjmp left. */
#define STACK_POINTER_ARGUMENT "span_sp=$stack"

enum {
	/* So that the return's name, which has a suffix, is not cut. */
	LONGEST_NAME = 40
};

/* As in f+16 or file.c:12. */
static bool is_within_function(const char *symbol)
{
	const char *mark = strrchr(symbol, '+') ?: strrchr(symbol, ':');

	return mark && isdigit((unsigned char)mark[1]);
}

/* Those that use $retval are the return's, and the others the entry's. */
static const char *choose_arguments(const struct event_spec *spec, bool on_return,
				    struct arena *arena)
{
	AUTO(buffer_free) struct buffer chosen = {0};

	for (const char *rest = spec->arguments; *(rest += strspn(rest, " \t"));) {
		size_t length = strcspn(rest, " \t");

		if ((memmem(rest, length, "$retval", strlen("$retval")) != NULL) == on_return)
			buffer_printf(&chosen, "%s%.*s", chosen.size ? " " : "", (int)length, rest);
		rest += length;
	}
	if (spec->kind == SPEC_UPROBE)
		buffer_printf(&chosen, "%s" STACK_POINTER_ARGUMENT, chosen.size ? " " : "");
	return arena_copy(arena, buffer_text(&chosen), chosen.size);
}

static bool check(const struct event_spec *spec, struct error *error)
{
	if ((spec->kind != SPEC_KPROBE && spec->kind != SPEC_UPROBE) ||
	    starts_with(spec->text, "usdt:"))
		return fail_usage(error, "span is a term of kprobe: and uprobe:; `tracewire spans "
					 "--from EVENT --to EVENT` pairs other events");
	if (is_within_function(spec->symbol))
		return fail_usage(error,
				  "a span is of a whole function, not of an offset or a line");
	if (spec->sampling.period || spec->sampling.frequency)
		return fail_usage(error, "a span needs every call, so it takes no period or freq");
	return !spec->alias || strlen(spec->alias) <= LONGEST_NAME ||
	       fail_usage(error, "a span's name has at most %d characters", LONGEST_NAME);
}

bool span_probes_split(struct event_list *list, struct arena *arena, struct error *error)
{
	struct event_spec *entry = &vector_last(&list->specs), leave = *entry;

	if (!check(entry, error))
		return false;
	leave.on_return = true;
	leave.arguments = choose_arguments(entry, true, arena);
	leave.stack = (struct stack_setting){.mode = CALL_GRAPH_NO};
	if (entry->alias) {
		AUTO_FREE char *name = format_text("%s__return", entry->alias);

		leave.alias = arena_copy(arena, name, strlen(name));
	}
	entry->on_return = false;
	entry->arguments = choose_arguments(entry, false, arena);
	vector_push(&list->specs, leave);
	return true;
}
