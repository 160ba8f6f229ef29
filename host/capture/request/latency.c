#include "host/capture/request/latency.h"

#include "host/base/strings.h"
#include "host/capture/loop.h"
#include "host/capture/request/event_catalog.h"

/* No tracepoint says that a cgroup has used up its quota. */
#define THROTTLE_FUNCTION "throttle_cfs_rq"

static const struct latency_event {
	const char *name;
	bool is_uncommon; /* asked for only where the target lists it */
	const char *filter;
} latency_events[] = {
	{.name = "sched:sched_wakeup_new"},
	{.name = "sched:sched_migrate_task"},
	{.name = "irq:irq_handler_entry"},
	{.name = "irq:irq_handler_exit"},
	{.name = "irq:softirq_entry"},
	{.name = "irq:softirq_exit"},
	{"irq:softirq_raise", .filter = "vec == 3"}, /* NET_RX */
	{.name = "timer:hrtimer_start"},
	{.name = "timer:hrtimer_expire_entry"},
	{.name = "timer:hrtimer_expire_exit"},
	{.name = "workqueue:workqueue_execute_start"},
	{.name = "power:cpu_idle"},
	{.name = "marker"},
	{"irq_vectors:*_entry", .is_uncommon = true},
	{"irq_vectors:*_exit", .is_uncommon = true},
	{"block:block_rq_complete", .is_uncommon = true},
	{"block:block_bio_complete", .is_uncommon = true},
};

static struct event_spec *add_event(struct request *request, const char *name)
{
	struct error unused;

	event_list_parse(&request->events, name, &request->arena, &unused);
	vector_last(&request->events.specs).stack.mode = CALL_GRAPH_NO;
	return &vector_last(&request->events.specs);
}

static bool is_listed(const struct buffer *catalog, const char *pattern)
{
	names_for_each(name, catalog) {
		if (catalog_matches(pattern, name))
			return true;
	}
	return false;
}

void latency_add_events(struct request *request, struct session *session)
{
	AUTO(buffer_free) struct buffer catalog = {0};
	struct error unused;

	/* A plan may be written without a target to ask, and cannot try again. */
	if (session->capture)
		catalog_tracepoints(session, &catalog, &unused);
	for (size_t i = 0; i < ARRAY_SIZE(latency_events); i++) {
		const struct latency_event *event = &latency_events[i];

		if (event->is_uncommon && !is_listed(&catalog, event->name))
			continue;
		struct event_spec *spec = add_event(request, event->name);

		spec->filter = event->filter;
		spec->optional = true;
	}
	if (session->capture && !session->capture->options->planning)
		add_event(request, "kprobe:" THROTTLE_FUNCTION)->optional = true;
}

void latency_add_stacks(struct request *request, const struct session *session)
{
	enum call_graph mode = session_has_feature(session, tw_Feature_FEATURE_PERF)
				       ? request->stack.mode ?: CALL_GRAPH_DWARF
				       : CALL_GRAPH_NO;

	add_event(request, "sched:sched_switch")->stack.mode = mode;
	add_event(request, "sched:sched_waking")->stack.mode = mode;
}

bool latency_do_without_probe(struct request *request, const tw_Failure *failure)
{
	bool is_about_it = strstr(failure->subject, THROTTLE_FUNCTION) ||
			   strcasestr(failure->subject, "probe");

	vector_for_each(spec, &request->events.specs) {
		if (is_about_it && spec->kind == SPEC_KPROBE && spec->optional && !spec->dropped &&
		    strcmp(spec->symbol, THROTTLE_FUNCTION) == 0)
			return spec->dropped = true;
	}
	return false;
}
