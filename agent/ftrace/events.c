#include "agent/ftrace/events.h"

#include "agent/ftrace/kernel_stacks.h"
#include "agent/ftrace/probes.h"
#include "agent/ftrace/reach.h"
#include "agent/ftrace/task_filter.h"
#include "agent/ftrace/top_level.h"
#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/system/glob.h"
#include "agent/system/tracefs.h"
#include "agent/target/kernel_files.h"
#include "config.h"

enum {
	FILTER_SIZE = 8192
};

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

static bool is_marker(const struct tracepoint *event)
{
	return strcmp(event->system, "ftrace") == 0;
}

static bool is_for_crashes(const tw_AddTracepoint *wanted)
{
	return CONFIG_PERF && wanted->crashes;
}

/* Such a request adds its hits to those of the request that the event belongs to. */
static bool shares_event(const tw_AddTracepoint *wanted)
{
	return wanted->trigger || is_for_crashes(wanted);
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

static bool send_format(const struct instances *instances, const struct tracepoint *event,
			uint32_t request)
{
	tw_KernelFile about = {.kind = tw_KernelFile_Kind_EVENT_FORMAT, .request = request};

	COPY_TEXT(about.name, event->public_system);
	return kernel_file_send(&about, instances->tracefs, FILE_OF(event, "format"));
}

static void send_system_formats(const struct instances *instances, const char *system)
{
	AUTO(directory_close)
	DIR *folder = directory_open(instances->tracefs, FORMAT("events/%s", system));

	for (const char *name; (name = directory_next(folder));)
		send_format(instances, &(struct tracepoint){system, name, system}, 0);
}

void events_send_formats(const struct instances *instances, const char *system)
{
	AUTO(directory_close)
	DIR *systems = system ? NULL : directory_open(instances->tracefs, "events");

	if (system)
		send_system_formats(instances, system);
	while ((system = directory_next(systems)))
		send_system_formats(instances, system);
}

static bool refuse_event(tw_Failure *failure, tw_Failure_Kind kind, const struct tracepoint *event)
{
	return refuse(failure, kind, FORMAT("%s:%s", event->public_system, event->name));
}

/* Joins two filters, of which an empty one lets everything pass. */
static const char *join(char joined[static FILTER_SIZE], const char *a, const char *operator,
			const char * b)
{
	if (a[0] && b[0])
		return format_into(joined, FILTER_SIZE, "(%s)%s(%s)", a, operator, b);
	return operator[0] == '|' ? "" : a[0] ? a : b;
}

/* `whose` is the agent's own part of the filter, which a complaint should not show. */
static bool set_filter(const struct buffer *buffer, const struct tracepoint *event,
		       const char *filter, const char *whose, tw_Failure *failure)
{
	const char *file = FILE_OF(event, "filter");
	const char *whole = join((char[FILTER_SIZE]){0}, filter, "&&", whose);

	if (!whole[0] || write_text(buffer->dir, file, whole))
		return true;
	refuse_event(failure, tw_Failure_Kind_BAD_FILTER, event);
	write_text(buffer->dir, file, filter);
	READ_TEXT(buffer->dir, file, failure->detail);
	return false;
}

/* An instance that records an event, and the filter that says whose hits it takes. */
struct place {
	const struct buffer *buffer;
	const char *whose;
};

enum {
	PLACES_MAX = 2
};

/* Returns how many there are; 0 on failure. */
static size_t find_places(struct events *events, const struct tracepoint *event,
			  struct place places[PLACES_MAX], tw_Failure *failure)
{
	enum reach reach = reach_of(event->public_system, event->name);
	struct instances *instances = events->instances;
	size_t count = 0;

	if (instances->scope->system_wide) {
		places[count++] =
			(struct place){instance_for(instances, FOR_SCOPE, failure),
				       reach == REACH_SYSTEM ? "" : events->others_filter};
		return places[0].buffer ? count : 0;
	}
	if (reach != REACH_SYSTEM) {
		events->filters_tasks = true;
		events->follows_kernel_threads |= reach == REACH_CONTEXT;
		places[count++] = (struct place){instance_for(instances, FOR_SCOPE, failure),
						 reach == REACH_TASK ? "" : IN_TASK};
	}
	if (reach != REACH_TASK && (!count || places[0].buffer))
		places[count++] = (struct place){instance_for(instances, FOR_SYSTEM, failure),
						 reach == REACH_SYSTEM ? "" : IN_INTERRUPT};
	return places[count - 1].buffer ? count : 0;
}

/* No pid filter applies to markers, so any instance will do. */
static const struct buffer *buffer_for_markers(struct events *events, tw_Failure *failure)
{
	return instance_for(events->instances,
			    events->instances->buffers[FOR_SYSTEM].exists ? FOR_SYSTEM : FOR_SCOPE,
			    failure);
}

/* Programs write to the top-level marker file, which an instance does not see by itself. */
static bool open_markers(struct events *events, const struct buffer *instance, tw_Failure *failure)
{
	if (events->marker_path[0])
		return true;
	format_into(events->marker_path, sizeof(events->marker_path), "%s/%strace_marker",
		    tracefs_path(), instance->path);
	if (write_text(instance->dir, "options/copy_trace_marker", "1") ||
	    top_level_claim(events->instances, failure))
		return true;
	if (failure->kind != tw_Failure_Kind_IN_USE)
		return false;
	outbox_notice(tw_Notice_Kind_TOP_LEVEL_BUSY, 0, 0, failure->subject);
	return true;
}

static bool add_trigger(struct events *events, const struct tracepoint *event, const char *filter,
			tw_Failure *failure)
{
	const struct buffer *top = &events->instances->buffers[TOP_LEVEL];
	struct place places[PLACES_MAX] = {{.whose = ""}, {top, ""}};
	size_t count;

	if (!CONFIG_FLIGHT_RECORDER)
		return refuse_not_built_in(failure, "FLIGHT_RECORDER");
	if (is_marker(event)) {
		places[0].buffer = buffer_for_markers(events, failure);
		count = places[0].buffer ? 1 + top->exists : 0;
	} else {
		count = find_places(events, event, places, failure);
	}
	for (size_t i = 0; i < count; i++) {
		if (!trigger_add(&events->triggers, places[i].buffer,
				 FORMAT("%s/%s", event->system, event->name),
				 join((char[FILTER_SIZE]){0}, filter, "&&", places[i].whose)))
			return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	}
	return count;
}

static bool add_to_perf(struct events *events, const struct tracepoint *event,
			const tw_AddTracepoint *wanted, tw_Failure *failure)
{
	uint64_t id = read_number(events->instances->tracefs, FILE_OF(event, "id"), 0);

	if (!CONFIG_PERF)
		return refuse_not_built_in(failure, "PERF");
	return (id && perf_add_tracepoint(events->perf, wanted, id,
					  FORMAT("%s:%s", event->public_system, event->name))) ||
	       refuse_event(failure, tw_Failure_Kind_PERF_OPEN, event);
}

static bool add_markers(struct events *events, const tw_AddTracepoint *wanted, tw_Failure *failure)
{
	if (wanted->filter[0] && !wanted->trigger) {
		COPY_TEXT(failure->detail, "the kernel cannot filter markers; use report --filter");
		errno = EINVAL;
		return refuse(failure, tw_Failure_Kind_BAD_FILTER, "marker");
	}
	const struct buffer *buffer = buffer_for_markers(events, failure);

	return buffer && open_markers(events, buffer, failure);
}

static bool add_event(struct events *events, const struct tracepoint *event,
		      const tw_AddTracepoint *wanted, tw_Failure *failure)
{
	bool through_ftrace = wanted->route != tw_AddTracepoint_Route_PERF;
	struct place places[PLACES_MAX];

	if (is_marker(event))
		return add_markers(events, wanted, failure);
	if (CONFIG_PERF &&
	    !kernel_stacks_enable(events->instances, event->system, event->name, wanted, failure))
		return false;
	/* Only ftrace says what is wrong with a filter, so it sees perf's too. */
	if (through_ftrace || (wanted->filter[0] && !is_for_crashes(wanted))) {
		size_t count = find_places(events, event, places, failure);

		if (!count)
			return false;
		for (const struct place *place = places; place < places + count; place++) {
			if (!set_filter(place->buffer, event, wanted->filter, place->whose,
					failure))
				return false;
			if (through_ftrace &&
			    !write_text(place->buffer->dir, FILE_OF(event, "enable"), "1"))
				return refuse(failure, tw_Failure_Kind_TRACEFS_FILE,
					      FORMAT("events/%s/%s/enable", event->public_system,
						     event->name));
		}
	}
	return wanted->route == tw_AddTracepoint_Route_FTRACE ||
	       add_to_perf(events, event, wanted, failure);
}

/* Of many events that a pattern matches, some may lack the filter's fields or refuse to start. */
static bool serve(struct events *events, const struct tracepoint *event, struct tally *tally,
		  const tw_AddTracepoint *wanted, tw_Failure *failure)
{
	if (add_event(events, event, wanted, failure)) {
		tally->served = true;
		send_format(events->instances, event, wanted->request);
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

/* The request as it is carried out for one event: it also records what fires a trigger. */
static tw_AddTracepoint settle(const struct tracepoint *event, const struct tally *owner,
			       const struct tallies *tallies)
{
	tw_AddTracepoint wanted = *owner->wanted;

	/* perf alone misses nothing of such an event. */
	if (wanted.route == tw_AddTracepoint_Route_BOTH &&
	    (is_for_crashes(&wanted) || reach_of(event->public_system, event->name) == REACH_TASK))
		wanted.route = tw_AddTracepoint_Route_PERF;
	for (const struct tally *tally = tallies->items; tally < tallies->items + tallies->count;
	     tally++) {
		if (tally != owner && shares_event(tally->wanted) && !is_marker(event) &&
		    matches(tally->wanted->pattern, event))
			COPY_TEXT(wanted.filter, join((char[FILTER_SIZE]){0}, wanted.filter, "||",
						      tally->wanted->filter));
	}
	return wanted;
}

static bool offer(struct events *events, const struct tracepoint *event, struct tallies *tallies,
		  tw_Failure *failure)
{
	struct tally *end = tallies->items + tallies->count, *owner = NULL;

	for (struct tally *tally = tallies->items; event->public_system && tally < end; tally++) {
		if (!matches(tally->wanted->pattern, event))
			continue;
		tally->matched = true;
		if (!owner || !shares_event(tally->wanted))
			owner = tally;
	}
	if (!owner)
		return true;
	tw_AddTracepoint wanted = settle(event, owner, tallies);

	if (!serve(events, event, owner, &wanted, failure))
		return false;
	*failure = (tw_Failure){0};
	for (const struct tally *tally = tallies->items; tally < end; tally++) {
		failure->request = tally->wanted->request;
		if (tally->wanted->trigger && matches(tally->wanted->pattern, event) &&
		    !add_trigger(events, event, tally->wanted->filter, failure))
			return false;
		if (is_for_crashes(tally->wanted) && matches(tally->wanted->pattern, event) &&
		    wanted.route == tw_AddTracepoint_Route_FTRACE &&
		    !add_to_perf(events, event, tally->wanted, failure))
			return false;
	}
	failure->request = 0;
	return true;
}

static bool offer_all(struct events *events, struct tallies *tallies, tw_Failure *failure)
{
	AUTO(lines_close) struct lines available;

	if (!lines_open(&available, events->instances->tracefs, "available_events"))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "available_events");
	for (char *name; (name = lines_next(&available));) {
		const char *system = strsep(&name, ":");

		if (name &&
		    !offer(events,
			   &(struct tracepoint){system, name,
						probes_public_system(events->instances, system)},
			   tallies, failure))
			return false;
	}
	return offer(events, &(struct tracepoint){"ftrace", "print", "ftrace"}, tallies, failure);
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

bool events_enable(struct events *events, struct instances *instances, struct perf *perf,
		   tw_Failure *failure)
{
	AUTO(free_tallies) struct tallies tallies = {0};

	events->instances = instances;
	events->perf = perf;
	request_for_each(item, events->instances->scope->request, add_tracepoint) {
		if (!GROW(tallies.items, tallies.count))
			return refuse(failure, tw_Failure_Kind_OTHER, "memory");
		tallies.items[tallies.count++] =
			(struct tally){.wanted = &item->message.add_tracepoint};
	}
	events->others_filter = reach_filter_for_others(events->instances->scope);
	if (!events->others_filter)
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	return !tallies.count ||
	       (offer_all(events, &tallies, failure) && check_tallies(&tallies, failure));
}

bool events_filter_tasks(const struct events *events, struct instances *instances,
			 tw_Failure *failure)
{
	const struct buffer *traced = &instances->buffers[FOR_SCOPE];
	const struct buffer *stacks = &instances->buffers[FOR_KERNEL_STACKS];

	return (!events->filters_tasks ||
		instance_filter_tasks(instances, traced, "event", failure)) &&
	       (!events->follows_kernel_threads || instance_add_kernel_threads(traced, failure)) &&
	       (!stacks->exists || instance_filter_tasks(instances, stacks, "event", failure));
}

void events_free(struct events *events)
{
	if (CONFIG_FLIGHT_RECORDER)
		triggers_free(&events->triggers);
	free(events->others_filter);
}
