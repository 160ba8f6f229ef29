#include "host/capture/request/counting.h"

#include "common/perf_flags.h"
#include "host/capture/session.h"
#include "host/layouts/counter_names.h"
#include "host/layouts/messages.h"

/* The numbers of a group's requests, or of one alone. */
struct group {
	uint32_t first, end;
};

static bool next_group(const struct request *request, struct group *group)
{
	group->first = MAX(group->end, 1);
	group->end = group->first + 1;
	while (request_event(request, group->end) && request_event(request, group->end)->in_group)
		group->end++;
	return request_event(request, group->first);
}

static bool needs_a_pmu(const struct event_spec *spec)
{
	return spec->kind == SPEC_PMU ||
	       (spec->kind == SPEC_COUNTER && is_generic_hardware(&spec->attr));
}

static bool any_needs_a_pmu(const struct request *request)
{
	vector_for_each(spec, &request->events.specs) {
		if (needs_a_pmu(spec))
			return true;
	}
	return false;
}

static bool suits_any_core(const struct request *request, struct group group)
{
	bool has_hardware = false;

	for (uint32_t number = group.first; number < group.end; number++) {
		const struct event_spec *spec = request_event(request, number);

		if (spec->kind != SPEC_COUNTER)
			return false;
		has_hardware |= needs_a_pmu(spec);
	}
	return has_hardware;
}

/* One cluster may lack a counter that another has. */
static bool add_group_for_each_cluster(struct request_builder *builder, struct group group)
{
	bool added = true;

	vector_for_each(cluster, &builder->request->clusters.list) {
		builder->cluster = cluster;
		added = added && request_add_events(builder, group.first, group.end);
	}
	builder->cluster = NULL;
	return added;
}

/*
 * A task's counter on one CPU stands still while the task runs on another, just as when it waits
 * for its turn on the PMU. This one needs no turn, so its running time tells the two apart.
 */
static void add_presence(struct request *request)
{
	tw_Message *message = MESSAGE(add_counter, .request = PRESENCE_REQUEST, .name = "presence",
				      .has_attr = true, .read = true, .optional = true);

	message->add_counter.attr =
		(tw_PerfAttr){.type = PERF_TYPE_SOFTWARE,
			      .config = PERF_COUNT_SW_DUMMY,
			      .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID,
			      .flags = ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV};
	buffer_add_message_frame(&request->frames, FRAME_CONTROL, message, NO_BYTES);
}

bool counting_add_events(struct request_builder *builder, bool follows_tasks)
{
	struct request *request = builder->request;
	bool is_mixed = any_needs_a_pmu(request) && clusters_of(builder->session)->is_mixed;

	/* Opened for any CPU, a task's counter would be bound to one cluster. */
	builder->reads_each_cpu |= is_mixed;
	if (builder->reads_each_cpu)
		clusters_of(builder->session);
	if (follows_tasks && (builder->reads_each_cpu || builder->target->cpus))
		add_presence(request);
	for (struct group group = {0}; next_group(request, &group);) {
		if (!(is_mixed && suits_any_core(request, group)
			      ? add_group_for_each_cluster(builder, group)
			      : request_add_events(builder, group.first, group.end)))
			return false;
	}
	return true;
}
