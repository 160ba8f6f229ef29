#include "host/capture/request/request_events.h"

#include <ctype.h>
#include <inttypes.h>

#include "common/perf_flags.h"
#include "host/base/strings.h"
#include "host/base/text.h"
#include "host/capture/query.h"
#include "host/capture/request/event_catalog.h"
#include "host/capture/request/pmu.h"
#include "host/capture/request/second_dump_program.h"
#include "host/layouts/architectures.h"
#include "host/layouts/counter_names.h"

enum {
	/* The kernel's MAX_EVENT_NAME_LEN, less room for a suffix. */
	MAX_PROBE_NAME = 48,
	MAX_COUNTED_TRACEPOINTS = 4096,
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
		builder, rate.frequency ? rate.frequency : DEFAULT_FREQUENCY, rate.frequency);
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

	if (spec->filter || spec->kind != SPEC_TRACEPOINT)
		return fail_usage(
			builder->error,
			"%s cannot be counted or grouped; record it, and `info` gives its count",
			spec->filter ? "an event with a filter" : "a probe");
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

static bool add_as_counter(struct request_builder *builder, const struct event_spec *spec,
			   uint32_t number)
{
	tw_Message *message = MESSAGE(add_counter, .request = number, .attr = spec->attr);
	tw_AddCounter *counter = &message->add_counter;

	if (!SET_TEXT(builder, counter->name, spec->alias ? spec->alias : spec->text))
		return false;
	if (spec->kind != SPEC_COUNTER && spec->kind != SPEC_PMU)
		return add_counted_tracepoints(builder, spec, message);
	return (spec->kind != SPEC_PMU || pmu_resolve(builder->session, spec->pattern,
						      spec->pmu_terms, counter, builder->error)) &&
	       add_counter(builder, spec, message);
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

static void add_probe_stem(struct buffer *name, const struct event_spec *spec)
{
	const char *text = spec->alias ? spec->alias : spec->symbol;

	if (isdigit((unsigned char)*text))
		buffer_add_text(name, "at_");
	for (; *text && name->size < MAX_PROBE_NAME; text++)
		buffer_add_char(name, isalnum((unsigned char)*text) ? *text : '_');
	if (spec->on_return && !spec->alias)
		buffer_add_text(name, "__return");
}

/* The function's name as the kernel allows it, with a number if an earlier probe has it too. */
static void name_probe(const struct request *request, const struct event_spec *spec,
		       struct buffer *name)
{
	unsigned namesakes = 0;

	add_probe_stem(name, spec);
	for (const struct event_spec *other = request->events.specs.items; other < spec; other++) {
		AUTO(buffer_free) struct buffer other_name = {0};

		if (!other->symbol)
			continue;
		add_probe_stem(&other_name, other);
		namesakes += strcmp(buffer_text(&other_name), buffer_text(name)) == 0;
	}
	if (namesakes)
		buffer_printf(name, "_%u", namesakes + 1);
}

static bool add_probe(struct request_builder *builder, const struct event_spec *spec,
		      uint32_t number)
{
	tw_Message *message =
		MESSAGE(add_probe, .user = spec->kind == SPEC_UPROBE, .on_return = spec->on_return);
	tw_AddProbe *probe = &message->add_probe;
	AUTO(buffer_free) struct buffer name = {0}, location = {0};
	const struct probe_resolver *resolver = builder->resolver;

	if (!probe->user)
		buffer_add_text(&location, spec->symbol);
	else if (!resolver->resolve(resolver->context, builder->session, spec, builder->program,
				    &location, builder->error))
		return false;
	if (*spec->arguments)
		buffer_printf(&location, " %s", spec->arguments);
	name_probe(builder->request, spec, &name);
	COPY_TEXT(probe->system, probe->user ? "uprobe" : "kprobe");
	COPY_TEXT(probe->name, buffer_text(&name));
	if (!SET_TEXT(builder, probe->location, buffer_text(&location)))
		return false;
	add_message(builder, message);
	AUTO_FREE char *pattern = format_text("%s:%s", probe->system, probe->name);

	return add_tracepoint(builder, spec, number, pattern);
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

bool request_add_event(struct request_builder *builder, uint32_t number)
{
	const struct event_spec *spec = request_event(builder->request, number);
	bool added;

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
