#include "agent/perf/perf.h"

#include "agent/arch/arch.h"
#include "agent/failure.h"
#include "agent/link/outbox.h"
#include "agent/perf/records.h"
#include "agent/perf/second_dumps.h"
#include "agent/perf/sizes.h"
#include "agent/system/files.h"
#include "agent/system/undo.h"
#include "agent/target/user_code.h"
#include "config.h"

enum {
	READ_MAX_SIZE = 16 << 10
};

/* Between wake-ups for tracking, so that a storm of forks does not keep the agent running. */
#define TRACKING_REST (4 * MILLISECOND)

#define MAX_SAMPLE_RATE "/proc/sys/kernel/perf_event_max_sample_rate"

/* What records.c can find a stack behind. */
#define KNOWN_SAMPLE_TYPE                                                                          \
	(COMMON_SAMPLE_TYPE | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_READ |               \
	 PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_PERIOD |     \
	 PERF_SAMPLE_RAW | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

struct perf {
	struct event_set set;
	struct record_sender sender;
	uint64_t tracking_rests_until;
};

static void complete_attr(const struct perf *perf, tw_PerfAttr *attr)
{
	/* The events of a group must share a clock, sampled or not. */
	attr->flags |= ATTR_USE_CLOCKID | ATTR_SAMPLE_ID_ALL;
	attr->flags &= ~(ATTR_DISABLED | ATTR_INHERIT | ATTR_ENABLE_ON_EXEC);
	attr->clockid = CLOCK_MONOTONIC_RAW;
	attr->sample_type =
		(attr->sample_type & KNOWN_SAMPLE_TYPE) | COMMON_SAMPLE_TYPE | PERF_SAMPLE_IP;
	if (attr->flags & ATTR_FREQ)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (attr->sample_type & (PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_USER)) {
		attr->sample_type |= PERF_SAMPLE_REGS_USER;
		attr->sample_regs_user = arch_user_registers(perf->set.scope->target.machine).mask;
	}
	/* See agent/target/user_chain.h. */
	if (CONFIG_STACK_FILTER && attr->sample_type & PERF_SAMPLE_STACK_USER &&
	    arch_user_registers(perf->set.scope->target.machine).frame_pointer)
		attr->flags &= ~ATTR_EXCLUDE_CALLCHAIN_USER;
	if (attr->sample_max_stack) {
		uint64_t limit =
			read_number(AT_FDCWD, "/proc/sys/kernel/perf_event_max_stack", 127);

		attr->sample_max_stack = (uint32_t)MIN(attr->sample_max_stack, limit);
	}
	/* The kernel lowers this limit by itself when sampling proves slow. */
	if (attr->flags & ATTR_FREQ) {
		uint64_t limit = read_number(AT_FDCWD, MAX_SAMPLE_RATE, UINT64_MAX);

		attr->sample_period = MIN(attr->sample_period, limit);
	}
}

static bool add_event(struct perf *perf, struct event event, const char *name)
{
	if (!GROW(perf->set.events, perf->set.event_count))
		return false;
	COPY_TEXT(event.about.name, name);
	event.about.has_attr = true;
	complete_attr(perf, &event.about.attr);
	perf->set.events[perf->set.event_count++] = event;
	return true;
}

static bool add_second_dumps(struct perf *perf, struct bytes program)
{
	struct event output = {.about.attr = SECOND_DUMP_ATTR, .everywhere = true};

	if (!second_dumps_open(program, perf->set.cpu_limit))
		return true;
	if (!add_event(perf, output, "second dumps"))
		return false;
	perf->set.events[perf->set.event_count - 1].about.attr.sample_regs_user = 1;
	return true;
}

static bool add_counters(struct perf *perf)
{
	struct bytes program = {0};
	bool read = false;

	request_for_each(item, perf->set.scope->request, add_counter) {
		const tw_AddCounter *wanted = &item->message.add_counter;

		/* Any member may come to lead, if those before it are missing. */
		read = wanted->in_group ? read : wanted->read;
		struct event event = {.about = {.request = wanted->request, .attr = wanted->attr},
				      .cpus = wanted->cpus[0] ? wanted->cpus : NULL,
				      .in_group = wanted->in_group,
				      .read = read,
				      .everywhere = wanted->system_wide,
				      .optional = wanted->optional,
				      .fallback = wanted->fallback,
				      .takes_second_dumps = item->data.size};

		if (!add_event(perf, event, wanted->name))
			return false;
		if (item->data.size)
			program = item->data;
	}
	return !CONFIG_SECOND_DUMPS || add_second_dumps(perf, program);
}

struct perf *perf_new(const struct scope *scope)
{
	struct perf *perf = calloc(1, sizeof(*perf));

	if (!perf)
		return NULL;
	if (event_set_prepare(&perf->set, scope) && records_open(&perf->sender, &perf->set) &&
	    add_counters(perf))
		return perf;
	perf_free(perf);
	return NULL;
}

bool perf_add_tracepoint(struct perf *perf, const tw_AddTracepoint *wanted, uint64_t id,
			 const char *name)
{
	struct event event = {.about = {.request = wanted->request,
					.attr = wanted->attr,
					.adds_stack = wanted->route == tw_AddTracepoint_Route_BOTH},
			      .filter = wanted->filter[0] ? strdup(wanted->filter) : NULL,
			      .crashes = wanted->crashes,
			      .optional = wanted->crashes};
	tw_PerfAttr *attr = &event.about.attr;

	attr->type = PERF_TYPE_TRACEPOINT;
	attr->config = id;
	attr->sample_period = MAX(attr->sample_period, 1);
	/* Without a period in the sample, an event that counts nanoseconds gives one for each. */
	attr->sample_type |= PERF_SAMPLE_RAW | (attr->sample_period == 1 ? PERF_SAMPLE_PERIOD : 0);
	/* Before the event is opened, so that the kernel runs the program before it samples. */
	if (CONFIG_FAULTS && event.crashes &&
	    faults_open(&perf->sender.faults, &perf->set.scope->target))
		attr->sample_type |= PERF_SAMPLE_ADDR;
	return add_event(perf, event, name);
}

void perf_set_counter_config(struct perf *perf, size_t index, uint64_t config)
{
	perf->set.events[index].about.attr.config = config;
}

bool perf_has_samples(const struct perf *perf)
{
	for (size_t i = 0; i < perf->set.event_count; i++) {
		if (event_is_sampled(&perf->set.events[i]))
			return true;
	}
	return false;
}

static bool add_dummy(struct perf *perf, uint64_t flags, bool everywhere)
{
	struct event event = {
		.about = {.tracking = true,
			  .attr = {.type = PERF_TYPE_SOFTWARE,
				   .config = PERF_COUNT_SW_DUMMY,
				   .flags = flags | ATTR_EXCLUDE_KERNEL | ATTR_EXCLUDE_HV}},
		.everywhere = everywhere,
		.optional = everywhere};

	return add_event(perf, event, "dummy");
}

static bool samples_the_kernel(const struct perf *perf)
{
	for (size_t i = 0; i < perf->set.event_count; i++) {
		const struct event *event = &perf->set.events[i];

		if (event_is_sampled(event) && !(event->about.attr.flags & ATTR_EXCLUDE_KERNEL))
			return true;
	}
	return false;
}

static bool add_tracking(struct perf *perf, bool all_names)
{
	const struct scope *scope = perf->set.scope;
	const uint64_t names = ATTR_COMM | ATTR_COMM_EXEC | ATTR_TASK;
	uint64_t own = names | (scope->start->maps ? ATTR_MMAP | ATTR_MMAP2 | ATTR_BUILD_ID : 0);
	bool tracks = perf_has_samples(perf) || scope->start->maps;
	/* Any process may load a BPF program that then runs in the recorded ones. */
	uint64_t everyones = (all_names ? names : 0) |
			     (all_names || samples_the_kernel(perf) ? ATTR_KSYMBOL : 0);

	if (tracks && scope->system_wide)
		return add_dummy(perf, own | everyones, false);
	return (!tracks || add_dummy(perf, own, false)) &&
	       (!everyones || add_dummy(perf, everyones, true));
}

/* When a PMU's interrupts prove slow, the kernel lowers the limit for everyone, and for good. */
static void protect_sample_rate(const struct perf *perf)
{
	bool interrupts = false;
	char rate[32];

	for (const struct event *event = perf->set.events;
	     event < perf->set.events + perf->set.event_count; event++) {
		uint32_t type = event->about.attr.type;

		interrupts |= event_is_sampled(event) && type != PERF_TYPE_SOFTWARE &&
			      type != PERF_TYPE_TRACEPOINT;
	}
	if (interrupts && access(MAX_SAMPLE_RATE, W_OK) == 0 &&
	    READ_TEXT(AT_FDCWD, MAX_SAMPLE_RATE, rate))
		undo_note(UNDO_RAISE, MAX_SAMPLE_RATE, rate, &(tw_Failure){0});
}

bool perf_open(struct perf *perf, bool all_names, tw_Failure *failure)
{
	if (!add_tracking(perf, all_names))
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	protect_sample_rate(perf);
	sizes_choose(&perf->set);
	if (!event_set_open_all(&perf->set, failure))
		return false;
	if (MENDS_STACKS)
		perf->sender.mender = mender_open(&perf->set);
	return true;
}

static struct mender *mender_of(const struct perf *perf)
{
	return MENDS_STACKS ? perf->sender.mender : NULL;
}

void perf_start(struct perf *perf)
{
	if (mender_of(perf))
		event_set_start(mender_events(mender_of(perf)));
	event_set_start(&perf->set);
}

void perf_stop(struct perf *perf)
{
	event_set_stop(&perf->set);
	if (mender_of(perf))
		event_set_stop(mender_events(mender_of(perf)));
}

void perf_add_cpu(struct perf *perf, int cpu)
{
	if (cpu >= perf->set.cpu_limit)
		return;
	if (mender_of(perf))
		mender_add_cpu(mender_of(perf), cpu);
	if (event_set_open_on_cpu(&perf->set, cpu))
		outbox_loss((tw_Loss){
			.cause = tw_Loss_Cause_LATE_ATTACH, .time = clock_now(), .cpu = cpu});
}

static size_t watch_rings(const struct event_set *set, struct pollfd *watched, bool resting)
{
	cpuset_for_each(cpu, &set->scope->possible) {
		for (enum ring_kind kind = RING_TRACKING; kind <= RING_SAMPLES; kind++) {
			const struct ring *ring = &set->rings[cpu][kind];
			bool wanted = ring->page && !(resting && kind == RING_TRACKING);

			*watched++ = (struct pollfd){wanted ? ring->fd : -1, POLLIN, 0};
		}
	}
	return (size_t)cpuset_count(&set->scope->possible) * PERF_RINGS_PER_CPU;
}

size_t perf_watch(struct perf *perf, struct pollfd *watched, uint64_t *due)
{
	bool resting = clock_now() < perf->tracking_rests_until;
	size_t count = watch_rings(&perf->set, watched, resting);

	if (resting)
		*due = MIN(*due, perf->tracking_rests_until);
	if (mender_of(perf))
		count += watch_rings(mender_events(mender_of(perf)), watched + count, false);
	return count;
}

/*
 * Code is mapped before it runs. So by looking at the samples first and reading them last, every
 * map that they pass through is known to the stack filter, on whichever CPU it was made.
 */
static void send_records(struct perf *perf)
{
	struct event_set *set = &perf->set;
	uint64_t now = mender_of(perf) ? clock_now() : 0;

	for (int cpu = 0; cpu < set->cpu_limit; cpu++)
		ring_look(&set->rings[cpu][RING_SAMPLES]);
	for (int cpu = 0; cpu < set->cpu_limit; cpu++) {
		ring_look(&set->rings[cpu][RING_TRACKING]);
		records_send(&perf->sender, cpu, RING_TRACKING);
	}
	if (mender_of(perf))
		return mender_merge(mender_of(perf), now, records_send_one_sample, &perf->sender);
	for (int cpu = 0; cpu < set->cpu_limit; cpu++)
		records_send(&perf->sender, cpu, RING_SAMPLES);
}

void perf_collect_woken(struct perf *perf, const struct pollfd *watched)
{
	bool woken[PERF_RINGS_PER_CPU] = {false};
	int count = cpuset_count(&perf->set.scope->possible) * PERF_RINGS_PER_CPU;

	for (int i = 0; i < count; i++) {
		woken[i % PERF_RINGS_PER_CPU] |= watched[i].revents;
		woken[RING_SAMPLES] |= mender_of(perf) && watched[count + i].revents;
	}
	if (woken[RING_TRACKING] || woken[RING_SAMPLES])
		send_records(perf);
	if (woken[RING_TRACKING])
		perf->tracking_rests_until = clock_now() + TRACKING_REST;
}

void perf_collect(struct perf *perf)
{
	send_records(perf);
	if (perf->set.following)
		event_set_sweep(&perf->set);
	if (CONFIG_STACK_FILTER)
		user_code_prune();
}

void perf_read_counters(struct perf *perf, uint64_t time)
{
	uint8_t values[READ_MAX_SIZE];

	for (size_t i = 0; i < perf->set.descriptor_count; i++) {
		const struct descriptor *descriptor = &perf->set.descriptors[i];
		const struct event *event = &perf->set.events[descriptor->event];
		uint64_t format = event->about.attr.read_format;
		size_t size = perf_read_size(format, descriptor->group_size);

		if (!event->read || (format & PERF_FORMAT_GROUP && !descriptor->group_size))
			continue;
		/* An event that the kernel could not keep on the PMU reads as nothing. */
		if (size <= sizeof(values) && read(descriptor->fd, values, size) == (ssize_t)size)
			outbox_send(MESSAGE(counter_read, .index = event->about.index, .time = time,
					    .cpu = descriptor->cpu, .tid = descriptor->tid),
				    (struct bytes){values, size});
	}
}

void perf_finish(struct perf *perf)
{
	for (enum ring_kind kind = RING_TRACKING; kind <= RING_SAMPLES; kind++) {
		for (int cpu = 0; cpu < perf->set.cpu_limit; cpu++)
			records_send_last_loss(&perf->sender, cpu, kind);
	}
	perf_read_counters(perf, perf->set.scope->stopped_at);
}

void perf_free(struct perf *perf)
{
	if (mender_of(perf))
		mender_free(mender_of(perf));
	event_set_release(&perf->set);
	if (CONFIG_SECOND_DUMPS)
		second_dumps_close();
	records_close(&perf->sender);
	for (size_t i = 0; i < perf->set.event_count; i++)
		free(perf->set.events[i].filter);
	free(perf->set.events);
	free(perf);
}
