#include "host/capture/request/request_events.h"

#include <inttypes.h>

#include "common/perf_flags.h"
#include "host/base/strings.h"
#include "host/base/text.h"
#include "host/capture/link_rate.h"
#include "host/capture/query.h"
#include "host/capture/request/event_catalog.h"
#include "host/capture/request/pmu.h"
#include "host/capture/request/request_probes.h"
#include "host/capture/request/second_dump_program.h"
#include "host/layouts/architectures.h"
#include "host/layouts/counter_names.h"

enum {
	MAX_COUNTED_TRACEPOINTS = 4096
};

#define READ_FORMAT                                                                                \
	(PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID)

#define SET_TEXT(builder, field, text)                                                             \
	(COPY_TEXT(field, text) ||                                                                 \
	 fail_usage((builder)->error, "'%.40s...' is longer than %zu characters", text,            \
		    sizeof(field) - 1))

static void add_message(struct request_builder *builder, tw_Message *message)
{
	buffer_add_message_frame(&builder->request->frames, FRAME_CONTROL, message, NO_BYTES);
}

/* The kernel's walk by frame pointers misses that caller. */
static bool keeps_leafs_caller_in_register(const struct request_builder *builder)
{
	return architecture_of_machine(builder->session->target.machine) ==
	       &architectures[ARCH_ARM64];
}

static bool add_stack(struct request_builder *builder, const struct event_spec *spec,
		      tw_PerfAttr *attr)
{
	struct stack_setting stack = stack_setting_resolve(spec->stack, builder->request->stack);

	if (stack.mode == CALL_GRAPH_NO)
		return false;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	/* One more, to tell a stack that was cut from one that just fits. */
	attr->sample_max_stack = stack.max_stack ? stack.max_stack + 1 : 0;
	if (stack.mode != CALL_GRAPH_FP)
		attr->flags |= ATTR_EXCLUDE_CALLCHAIN_USER;
	if (stack.mode == CALL_GRAPH_FP && keeps_leafs_caller_in_register(builder))
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
	if (stack.mode == CALL_GRAPH_DWARF) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr->sample_stack_user = stack.dump_size;
		builder->dumps_stacks = true;
		attr->may_dump_more = !spec->stack.dump_size && !builder->request->stack.dump_size;
	}
	return true;
}

/* The kernel lowers its limit by itself on a slow machine. */
static uint64_t allowed_frequency(struct request_builder *builder, uint64_t frequency, bool chosen)
{
	if (!builder->max_frequency &&
	    !session_read_number(builder->session, tw_Query_Root_ROOT_FILES,
				 "/proc/sys/kernel/perf_event_max_sample_rate",
				 &builder->max_frequency))
		builder->max_frequency = UINT64_MAX;
	if (frequency <= builder->max_frequency || !builder->max_frequency)
		return frequency;
	if (chosen)
		warn_user("%s: sampling at %" PRIu64
			  " Hz, the most that its sysctl kernel.perf_event_max_sample_rate allows",
			  builder->session->name, builder->max_frequency);
	return builder->max_frequency;
}

static void set_rate(struct request_builder *builder, struct sampling rate, tw_PerfAttr *attr)
{
	bool occasional = attr->type == PERF_TYPE_TRACEPOINT ||
			  (attr->type == PERF_TYPE_SOFTWARE && !counter_is_clock(attr));

	if (rate.period || (occasional && !rate.frequency)) {
		attr->sample_period = MAX(rate.period, 1);
		return;
	}
	attr->flags |= ATTR_FREQ;
	attr->sample_period = allowed_frequency(
		builder, rate.frequency ?: link_frequency(builder->session), rate.frequency);
}

static bool has_rate(struct sampling rate)
{
	return rate.period || rate.frequency;
}

static bool add_counter(struct request_builder *builder, const struct event_spec *spec,
			tw_Message *message)
{
	tw_AddCounter *counter = &message->add_counter;
	tw_PerfAttr *attr = &counter->attr;

	counter->has_attr = true;
	counter->in_group = spec->in_group;
	counter->fallback = spec->fallback;
	counter->optional = spec->optional || spec->in_group || builder->counting;
	counter->read = builder->counting && !spec->in_group;
	if (builder->counting || spec->leader_samples)
		attr->read_format = READ_FORMAT | (spec->grouped ? PERF_FORMAT_GROUP : 0);
	if (!builder->counting && !(spec->leader_samples && spec->in_group)) {
		set_rate(builder,
			 has_rate(spec->sampling) ? spec->sampling : builder->target->sampling,
			 attr);
		add_stack(builder, spec, attr);
		attr->sample_type |= spec->leader_samples ? PERF_SAMPLE_READ : 0;
		builder->needs_maps = true;
		builder->request->samples_kernel |= !(attr->flags & ATTR_EXCLUDE_KERNEL);
	}
	AUTO(buffer_free) struct buffer program = {0};

	second_dump_program(&builder->session->target, attr, &program);
	buffer_add_message_frame(&builder->request->frames, FRAME_CONTROL, message,
				 buffer_bytes(&program));
	return true;
}

/* `stat` and groups take a tracepoint as a counter, by its id. */
static bool add_counted_tracepoints(struct request_builder *builder, const struct event_spec *spec,
				    tw_Message *message)
{
	AUTO(buffer_free) struct buffer names = {0};
	tw_AddCounter blank = message->add_counter;
	unsigned matches = 0;

	if (!catalog_tracepoints(builder->session, &names, builder->error))
		return false;
	names_for_each(name, &names) {
		tw_AddCounter *counter = &message->add_counter;

		if (!catalog_matches(spec->pattern, name))
			continue;
		if (++matches > (spec->grouped ? 1 : MAX_COUNTED_TRACEPOINTS))
			return fail_usage(builder->error, "it matches too many events");
		*counter = blank;
		counter->attr.type = PERF_TYPE_TRACEPOINT;
		if (!spec->alias || strpbrk(spec->pattern, "*?["))
			COPY_TEXT(counter->name, name);
		if (!catalog_tracepoint_id(builder->session, name, &counter->attr.config))
			return fail(builder->error, "%s cannot be counted", name);
		add_counter(builder, spec, message);
	}
	return matches || catalog_fail_unknown(builder->session, spec->pattern, builder->error);
}

static bool define_probe(struct request_builder *builder, const struct event_spec *spec)
{
	tw_Message *message =
		MESSAGE(add_probe, .user = spec->kind == SPEC_UPROBE, .on_return = spec->on_return);

	COPY_TEXT(message->add_probe.system, probe_system(spec));
	for (size_t i = 0; i < spec->definition_count; i++) {
		COPY_TEXT(message->add_probe.name, spec->definitions[i].name);
		if (!SET_TEXT(builder, message->add_probe.location, spec->definitions[i].text))
			return false;
		add_message(builder, message);
	}
	return true;
}

static bool starts_event(const struct event_spec *spec, size_t definition)
{
	return !definition ||
	       spec->definitions[definition].name != spec->definitions[definition - 1].name;
}

static const char *probe_event(struct request_builder *builder, const struct event_spec *spec,
			       size_t definition, char separator)
{
	return arena_printf(&builder->request->arena, "%s%c%s", probe_system(spec), separator,
			    spec->definitions[definition].name);
}

/* A probe has no id until the agent defines it. */
static bool add_counted_probe(struct request_builder *builder, const struct event_spec *spec,
			      tw_Message *message)
{
	tw_AddCounter blank = message->add_counter, *counter = &message->add_counter;
	bool has_several =
		spec->definitions[0].name != spec->definitions[spec->definition_count - 1].name;

	if (builder->session->capture &&
	    !session_has_feature(builder->session, tw_Feature_FEATURE_COUNTED_PROBES))
		return fail(
			builder->error,
			"this agent cannot count a probe; use a newer one, with FTRACE and PERF");
	if (has_several && spec->grouped)
		return fail_usage(builder->error, "it matches too many events");
	for (size_t i = 0; i < spec->definition_count; i++) {
		if (!starts_event(spec, i))
			continue;
		*counter = blank;
		counter->attr.type = PERF_TYPE_TRACEPOINT;
		COPY_TEXT(counter->probe, probe_event(builder, spec, i, '/'));
		if (!spec->alias || has_several)
			COPY_TEXT(counter->name, probe_event(builder, spec, i, ':'));
		add_counter(builder, spec, message);
	}
	return define_probe(builder, spec);
}

static bool add_as_counter(struct request_builder *builder, const struct event_spec *spec,
			   uint32_t number)
{
	tw_Message *message = MESSAGE(add_counter, .request = number, .attr = spec->attr);
	tw_AddCounter *counter = &message->add_counter;

	if (!SET_TEXT(builder, counter->name, spec->alias ? spec->alias : spec->text))
		return false;
	if (spec->filter)
		return fail_usage(
			builder->error,
			"an event with a filter cannot be counted or grouped; record it, and `info` gives its count");
	if (spec->symbol)
		return add_counted_probe(builder, spec, message);
	if (spec->kind == SPEC_TRACEPOINT)
		return add_counted_tracepoints(builder, spec, message);
	if (spec->kind == SPEC_PMU) {
		struct counter_traits *traits = vector_slot(&builder->request->traits, number);

		if (!pmu_resolve(builder->session, spec->pattern, spec->pmu_terms, counter, traits,
				 builder->error))
			return false;
		counter->system_wide = traits->is_shared && builder->counting;
	}
	if (builder->cluster)
		cluster_confine(builder->cluster, counter);
	return add_counter(builder, spec, message);
}

static bool choose_route(struct request_builder *builder, const struct event_spec *spec,
			 tw_AddTracepoint *tracepoint)
{
	tw_PerfAttr attr = {.type = PERF_TYPE_TRACEPOINT};
	bool sampled = has_rate(spec->sampling);

	if (tracepoint->trigger)
		return true;
	if (starts_with(tracepoint->pattern, "ftrace:")) {
		if (!sampled &&
		    stack_setting_resolve(spec->stack, (struct stack_setting){0}).mode ==
			    CALL_GRAPH_NO)
			return true;
		return fail_usage(
			builder->error,
			"the kernel cannot sample it or take its stack; try syscalls:sys_enter_write");
	}
	if (!add_stack(builder, spec, &attr) && !sampled)
		return true;
	set_rate(builder, spec->sampling, &attr);
	/* The kernel's frames are the same in every crash. */
	tracepoint->crashes = spec->crashes && attr.sample_stack_user;
	if (tracepoint->crashes)
		attr.sample_type &= ~(uint64_t)PERF_SAMPLE_CALLCHAIN;
	tracepoint->has_attr = true;
	tracepoint->attr = attr;
	/* A task's perf events miss what fires while another task runs. */
	tracepoint->route = sampled ? tw_AddTracepoint_Route_PERF : tw_AddTracepoint_Route_BOTH;
	builder->needs_maps = true;
	builder->request->samples_kernel |= spec->kind != SPEC_UPROBE;
	return true;
}

static bool add_tracepoint(struct request_builder *builder, const struct event_spec *spec,
			   uint32_t number, const char *pattern)
{
	tw_Message *message = MESSAGE(add_tracepoint, .request = number,
				      .trigger = number > builder->request->first_trigger);
	tw_AddTracepoint *tracepoint = &message->add_tracepoint;

	if (!SET_TEXT(builder, tracepoint->pattern, pattern) ||
	    !SET_TEXT(builder, tracepoint->filter, spec->filter ? spec->filter : "") ||
	    !choose_route(builder, spec, tracepoint))
		return false;
	builder->request->has_tracepoints |= spec->kind != SPEC_UPROBE;
	add_message(builder, message);
	return true;
}

static bool add_probe(struct request_builder *builder, const struct event_spec *spec,
		      uint32_t number)
{
	if (!define_probe(builder, spec))
		return false;
	for (size_t i = 0; i < spec->definition_count; i++)
		if (starts_event(spec, i) &&
		    !add_tracepoint(builder, spec, number, probe_event(builder, spec, i, ':')))
			return false;
	return true;
}

static void add_event_options(struct request *request, const struct event_spec *spec,
			      uint32_t number)
{
	const char *alias = spec->symbol ? spec->text : spec->alias;
	/* A recording has one global limit, and each target may have its own. */
	tw_Message *message =
		MESSAGE(event_options, .request = number,
			.max_stack = stack_setting_resolve(spec->stack, request->stack).max_stack);

	COPY_TEXT(message->event_options.alias, alias ? alias : "");
	if (alias || message->event_options.max_stack)
		buffer_add_message(&request->event_options, message, NO_BYTES);
}

static bool add_event(struct request_builder *builder, uint32_t number)
{
	const struct event_spec *spec = request_event(builder->request, number);
	bool added;

	if (spec->symbol && !builder->has_probes && !probes_prepare(builder))
		return false;
	add_event_options(builder->request, spec, number);
	if (builder->counting || spec->grouped || spec->kind == SPEC_COUNTER ||
	    spec->kind == SPEC_PMU)
		added = add_as_counter(builder, spec, number);
	else if (spec->kind == SPEC_TRACEPOINT)
		added = add_tracepoint(builder, spec, number, spec->pattern);
	else
		added = add_probe(builder, spec, number);
	return added || fail_within(builder->error, "%s", spec->text);
}

bool request_add_events(struct request_builder *builder, uint32_t first, uint32_t end)
{
	for (uint32_t number = first; number < end; number++) {
		if (!request_event(builder->request, number)->dropped &&
		    !add_event(builder, number))
			return false;
	}
	return true;
}
