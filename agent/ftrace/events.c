#include "agent/ftrace/state.h"
#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/system/glob.h"
#include "agent/system/tracefs.h"
#include "agent/target/kernel_files.h"
#include "common/event_systems.h"
#include "config.h"

struct tracepoint {
	const char *system, *name;
	const char *public_system; /* a probe's differs from the kernel's */
};

/* How one request fared with the events that it matched. */
struct tally {
	const tw_AddTracepoint *wanted;
	bool matched, served;
	tw_Failure *refusal; /* the first */
};

struct tallies {
	struct tally *items;
	size_t count;
};

static bool is_system_wide(const char *system)
{
	static const char *const systems[] = {SYSTEM_WIDE_SYSTEMS};

	for (size_t i = 0; i < ARRAY_SIZE(systems); i++) {
		if (strcmp(system, systems[i]) == 0)
			return true;
	}
	return false;
}

static bool is_marker(const struct tracepoint *event)
{
	return strcmp(event->system, "ftrace") == 0;
}

static bool matches(const char *pattern, const struct tracepoint *event)
{
	const char *colon = strchr(pattern, ':');

	/* Taking the top-level buffer is more than a glob should do. */
	if (is_marker(event))
		return strcmp(pattern, "ftrace:print") == 0;
	if (!colon)
		return glob_matches(pattern, event->public_system) ||
		       glob_matches(pattern, event->name);
	char system[sizeof(((tw_AddTracepoint *)NULL)->pattern)];

	copy_text(system, (size_t)(colon - pattern) + 1, pattern);
	return glob_matches(system, event->public_system) && glob_matches(colon + 1, event->name);
}

static const char *file_of(char path[static 512], const struct tracepoint *event, const char *file)
{
	return format_into(path, 512, "events/%s/%s/%s", event->system, event->name, file);
}
#define FILE_OF(event, file) file_of((char[512]){0}, event, file)

static bool send_format(const struct ftrace *ftrace, const struct tracepoint *event,
			uint32_t request)
{
	tw_KernelFile about = {.kind = tw_KernelFile_Kind_EVENT_FORMAT, .request = request};

	COPY_TEXT(about.name, event->public_system);
	return kernel_file_send(&about, ftrace->tracefs, FILE_OF(event, "format"));
}

static void send_system_formats(const struct ftrace *ftrace, const char *system)
{
	AUTO(directory_close)
	DIR *events = directory_open(ftrace->tracefs, FORMAT("events/%s", system));

	for (const char *name; (name = directory_next(events));)
		send_format(ftrace, &(struct tracepoint){system, name, system}, 0);
}

void events_send_formats(const struct ftrace *ftrace, const char *system)
{
	AUTO(directory_close)
	DIR *systems = system ? NULL : directory_open(ftrace->tracefs, "events");

	if (system)
		send_system_formats(ftrace, system);
	while ((system = directory_next(systems)))
		send_system_formats(ftrace, system);
}

static bool refuse_event(tw_Failure *failure, tw_Failure_Kind kind, const struct tracepoint *event)
{
	return refuse(failure, kind, FORMAT("%s:%s", event->public_system, event->name));
}

static bool set_filter(const struct buffer *buffer, const struct tracepoint *event,
		       const char *filter, tw_Failure *failure)
{
	if (!filter[0] || write_text(buffer->dir, FILE_OF(event, "filter"), filter))
		return true;
	refuse_event(failure, tw_Failure_Kind_BAD_FILTER, event);
	READ_TEXT(buffer->dir, FILE_OF(event, "filter"), failure->detail);
	return false;
}

static struct buffer *buffer_for(struct ftrace *ftrace, const struct tracepoint *event,
				 tw_Failure *failure)
{
	/* No pid filter applies to markers, so any instance will do. */
	bool system = is_marker(event) ? ftrace->buffers[FOR_SYSTEM].exists
				       : is_system_wide(event->system);

	ftrace->filters_tasks |= !system && !is_marker(event);
	return ftrace_instance(ftrace, system ? FOR_SYSTEM : FOR_SCOPE, failure);
}

/* Programs write to the top-level marker file, which an instance does not see by itself. */
static bool open_markers(struct ftrace *ftrace, const struct buffer *instance, tw_Failure *failure)
{
	if (ftrace->marker_path[0])
		return true;
	format_into(ftrace->marker_path, sizeof(ftrace->marker_path), "%s/%strace_marker",
		    tracefs_path(), instance->path);
	if (write_text(instance->dir, "options/copy_trace_marker", "1") ||
	    top_level_claim(ftrace, failure))
		return true;
	if (failure->kind != tw_Failure_Kind_IN_USE)
		return false;
	outbox_notice(tw_Notice_Kind_TOP_LEVEL_BUSY, 0, 0, failure->subject);
	return true;
}

static bool add_trigger(struct ftrace *ftrace, const struct tracepoint *event, const char *filter,
			tw_Failure *failure)
{
	const struct buffer *buffer = buffer_for(ftrace, event, failure),
			    *top = &ftrace->buffers[TOP_LEVEL];
	const char *path = FORMAT("%s/%s", event->system, event->name);

	if (!CONFIG_FLIGHT_RECORDER)
		return refuse_not_built_in(failure, "FLIGHT_RECORDER");
	if (!buffer || (is_marker(event) && !open_markers(ftrace, buffer, failure)))
		return false;
	return (trigger_add(ftrace, buffer, path, filter) &&
		(!is_marker(event) || !top->exists || trigger_add(ftrace, top, path, filter))) ||
	       refuse(failure, tw_Failure_Kind_OTHER, "memory");
}

static bool add_to_perf(struct ftrace *ftrace, const struct tracepoint *event,
			const tw_AddTracepoint *wanted, tw_Failure *failure)
{
	uint64_t id = read_number(ftrace->tracefs, FILE_OF(event, "id"), 0);

	if (!CONFIG_PERF)
		return refuse_not_built_in(failure, "PERF");
	return (id && perf_add_tracepoint(ftrace->perf, wanted, id,
					  FORMAT("%s:%s", event->public_system, event->name))) ||
	       refuse_event(failure, tw_Failure_Kind_PERF_OPEN, event);
}

static bool add_markers(struct ftrace *ftrace, const struct tracepoint *event,
			const tw_AddTracepoint *wanted, tw_Failure *failure)
{
	if (wanted->filter[0]) {
		COPY_TEXT(failure->detail, "the kernel cannot filter markers; use report --filter");
		errno = EINVAL;
		return refuse(failure, tw_Failure_Kind_BAD_FILTER, "marker");
	}
	const struct buffer *buffer = buffer_for(ftrace, event, failure);

	return buffer && open_markers(ftrace, buffer, failure);
}

static bool add_event(struct ftrace *ftrace, const struct tracepoint *event,
		      const tw_AddTracepoint *wanted, tw_Failure *failure)
{
	bool through_ftrace = wanted->route != tw_AddTracepoint_Route_PERF;

	if (is_marker(event))
		return add_markers(ftrace, event, wanted, failure);
	/* Only ftrace says what is wrong with a filter, so it sees perf's too. */
	if (through_ftrace || wanted->filter[0]) {
		const struct buffer *buffer = buffer_for(ftrace, event, failure);

		if (!buffer || !set_filter(buffer, event, wanted->filter, failure))
			return false;
		if (through_ftrace && !write_text(buffer->dir, FILE_OF(event, "enable"), "1"))
			return refuse(
				failure, tw_Failure_Kind_TRACEFS_FILE,
				FORMAT("events/%s/%s/enable", event->public_system, event->name));
	}
	return wanted->route == tw_AddTracepoint_Route_FTRACE ||
	       add_to_perf(ftrace, event, wanted, failure);
}

/* Of many events that a pattern matches, some may lack the filter's fields or refuse to start. */
static bool serve(struct ftrace *ftrace, const struct tracepoint *event, struct tally *tally,
		  tw_Failure *failure)
{
	const tw_AddTracepoint *wanted = tally->wanted;

	if (wanted->trigger ? add_trigger(ftrace, event, wanted->filter, failure)
			    : add_event(ftrace, event, wanted, failure)) {
		tally->served = true;
		/* A marker that fires the trigger is in the buffer whether it was asked for or not.
		 */
		if (!wanted->trigger || is_marker(event))
			send_format(ftrace, event, wanted->request);
		return true;
	}
	failure->request = wanted->request;
	if (failure->kind != tw_Failure_Kind_BAD_FILTER &&
	    !starts_with(failure->subject, "events/"))
		return false;
	outbox_notice(tw_Notice_Kind_EVENT_SKIPPED, failure->error, wanted->request,
		      FORMAT("%s:%s", event->public_system, event->name));
	if (!tally->refusal && (tally->refusal = malloc(sizeof(*failure))))
		*tally->refusal = *failure;
	return true;
}

static bool offer(struct ftrace *ftrace, const struct tracepoint *event, struct tallies *tallies,
		  tw_Failure *failure)
{
	bool taken = false;

	for (size_t i = tallies->count; event->public_system && i-- > 0;) {
		struct tally *tally = &tallies->items[i];

		if (!matches(tally->wanted->pattern, event))
			continue;
		tally->matched = true;
		if ((tally->wanted->trigger || !taken) && !serve(ftrace, event, tally, failure))
			return false;
		taken |= !tally->wanted->trigger;
		*failure = (tw_Failure){0};
	}
	return true;
}

static bool offer_all(struct ftrace *ftrace, struct tallies *tallies, tw_Failure *failure)
{
	AUTO(lines_close) struct lines available;

	if (!lines_open(&available, ftrace->tracefs, "available_events"))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "available_events");
	for (char *name; (name = lines_next(&available));) {
		const char *system = strsep(&name, ":");

		if (name &&
		    !offer(ftrace,
			   &(struct tracepoint){system, name, probes_public_system(ftrace, system)},
			   tallies, failure))
			return false;
	}
	return offer(ftrace, &(struct tracepoint){"ftrace", "print", "ftrace"}, tallies, failure);
}

static bool check_tallies(const struct tallies *tallies, tw_Failure *failure)
{
	for (size_t i = 0; i < tallies->count; i++) {
		const struct tally *tally = &tallies->items[i];

		if (!tally->matched) {
			failure->request = tally->wanted->request;
			errno = ENOENT;
			return refuse(failure, tw_Failure_Kind_UNKNOWN_EVENT,
				      tally->wanted->pattern);
		}
		if (!tally->served && tally->refusal) {
			*failure = *tally->refusal;
			return false;
		}
	}
	return true;
}

static void free_tallies(struct tallies *tallies)
{
	for (size_t i = 0; i < tallies->count; i++)
		free(tallies->items[i].refusal);
	free(tallies->items);
}

bool events_enable(struct ftrace *ftrace, tw_Failure *failure)
{
	AUTO(free_tallies) struct tallies tallies = {0};

	request_for_each(item, ftrace->scope->request, add_tracepoint) {
		if (!GROW(tallies.items, tallies.count))
			return refuse(failure, tw_Failure_Kind_OTHER, "memory");
		tallies.items[tallies.count++] =
			(struct tally){.wanted = &item->message.add_tracepoint};
	}
	return !tallies.count ||
	       (offer_all(ftrace, &tallies, failure) && check_tallies(&tallies, failure));
}
