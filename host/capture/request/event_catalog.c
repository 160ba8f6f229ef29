#include "host/capture/request/event_catalog.h"

#include <fnmatch.h>

#include "host/base/strings.h"
#include "host/base/suggest.h"
#include "host/capture/query.h"
#include "host/layouts/counter_names.h"

bool catalog_tracepoints(struct session *session, struct buffer *names, struct error *error)
{
	size_t start = names->size;

	if (!session_read(session, tw_Query_Root_ROOT_TRACEFS, "available_events", names, error))
		return false;
	for (size_t i = start; i < names->size; i++)
		if (names->data[i] == '\n')
			names->data[i] = '\0';
	return true;
}

bool catalog_tracepoint_id(struct session *session, const char *name, uint64_t *id)
{
	AUTO_FREE char *path = format_text("events/%s/id", name);
	char *colon = strchr(path, ':');

	if (colon)
		*colon = '/';
	return session_read_number(session, tw_Query_Root_ROOT_TRACEFS, path, id);
}

bool catalog_matches(const char *pattern, const char *name)
{
	const char *colon = strchr(name, ':');

	if (!colon || strchr(pattern, ':'))
		return fnmatch(pattern, name, 0) == 0;
	AUTO_FREE char *system = duplicate(name, (size_t)(colon - name));

	return fnmatch(pattern, system, 0) == 0 || fnmatch(pattern, colon + 1, 0) == 0;
}

/* A bare word may have been meant for a system or for a name. */
static void split_names(struct buffer *names)
{
	for (size_t i = 0; i < names->size; i++)
		if (names->data[i] == ':')
			names->data[i] = '\0';
}

bool catalog_fail_unknown(struct session *session, const char *pattern, struct error *error)
{
	AUTO(buffer_free) struct buffer names = {0};
	struct suggestion suggestion = {.typed = pattern};

	catalog_tracepoints(session, &names, error);
	if (!strchr(pattern, ':')) {
		split_names(&names);
		counter_names(&names);
		buffer_add(&names, "marker\0kmsg", sizeof("marker\0kmsg"));
	}
	names_for_each(name, &names)
		suggestion_offer(&suggestion, name);
	if (suggestion.best)
		return fail(error, "unknown event '%s'; did you mean '%s'?", pattern,
			    suggestion.best);
	return fail(error, "unknown event '%s'; `tracewire list` shows what the target has",
		    pattern);
}
