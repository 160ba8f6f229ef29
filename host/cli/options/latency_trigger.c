#include "host/cli/options/latency_trigger.h"

#include <inttypes.h>

#include "common/late_wakeup.h"
#include "host/base/quantity.h"
#include "host/decode/filter.h"

#define WORD "latency"
#define SPACES " \t\r\n"

static const char *after_word(const char *text)
{
	text += strspn(text, SPACES);
	if (strncasecmp(text, WORD, strlen(WORD)) != 0)
		return NULL;
	return text + strlen(WORD) + strspn(text + strlen(WORD), SPACES);
}

bool is_latency_trigger(const char *text)
{
	const char *rest = after_word(text);

	return rest && (!*rest || strchr("<>=0123456789", *rest));
}

/* The event exists only during the session, so `tracewire list` could not show its fields. */
static bool check_condition(const char *condition, struct error *error)
{
	static const char text[] = "name: " LATE_WAKEUP_NAME "\nID: 1\nformat:\n"
				   "\tfield:pid_t pid;\toffset:8;\tsize:4;\tsigned:1;\n"
				   "\tfield:int prio;\toffset:12;\tsize:4;\tsigned:1;\n"
				   "\tfield:char comm[16];\toffset:16;\tsize:16;\tsigned:1;\n";
	struct formats *formats = formats_new(false, sizeof(uint64_t), "");
	struct format *format = formats_add(formats, "synthetic",
					    (struct bytes){(const uint8_t *)text, strlen(text)});
	struct filter *filter = filter_compile(format, condition, error);
	bool is_good = filter;

	if (!is_good && error->code == ENOENT)
		fail_usage(error, "in '%s', a late task has only comm, pid, prio and cpu",
			   condition);
	filter_free(filter);
	formats_free(formats);
	return is_good;
}

bool latency_trigger_add(struct event_list *triggers, const char *text, const char *condition,
			 struct arena *arena, struct error *error)
{
	const char *rest = after_word(text);
	uint64_t limit;

	if (*rest != '>' || !duration_has_unit(rest + 1) || !parse_duration(rest + 1, &limit))
		return fail_usage(error,
				  "write '" WORD " > TIME' with a unit, as in '" WORD " > 5ms'");
	if (condition && !check_condition(condition, error))
		return false;
	AUTO_FREE char *filter =
		condition ? format_text("latency > %" PRIu64 " && (%s)", limit, condition)
			  : format_text("latency > %" PRIu64, limit);

	if (!event_list_parse(triggers, LATE_WAKEUP_EVENT, arena, error))
		return false;
	/* It fires in the task that leaves the CPU, whose stack says nothing. */
	vector_last(&triggers->specs).stack.mode = CALL_GRAPH_NO;
	return event_list_filter(triggers, filter, arena, error);
}
