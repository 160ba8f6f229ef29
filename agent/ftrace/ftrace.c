#include "agent/ftrace/ftrace.h"

#include "agent/ftrace/events.h"
#include "agent/ftrace/extract.h"
#include "agent/ftrace/noise.h"
#include "agent/ftrace/probes.h"
#include "agent/ftrace/tracer.h"
#include "agent/ftrace/wakeups.h"
#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/target/kernel_files.h"
#include "config.h"

/* Some kernels wake a poll for any data at all, whatever buffer_percent says. */
enum {
	FALSE_WAKINGS_MAX = 8
};

#define HURRY_INTERVAL (5 * MILLISECOND)

struct ftrace {
	struct instances instances;
	struct events events;
	struct tracer tracer;
	unsigned false_wakings;
	uint64_t hurry_at; /* when to read again, while buffers fill faster than polls wake us */
	struct wakeups wakeups;
};

static bool find_existing(struct ftrace *ftrace, const char *name, tw_Failure *failure)
{
	struct buffer *buffer = &ftrace->instances.buffers[TOP_LEVEL];

	buffer->shared = true;
	COPY_TEXT(buffer->about.name, name);
	format_into(buffer->path, sizeof(buffer->path), name[0] ? "instances/%s/" : "./", name);
	errno = EINVAL;
	if (strpbrk(name, "/ \n") || strcmp(name, "..") == 0)
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, buffer->path);
	if (!buffer_find(buffer, ftrace->instances.tracefs, failure) ||
	    !instance_set(&ftrace->instances, buffer, "tracing_on", "0", failure))
		return false;
	/* What it holds may be of events that have been turned off since. */
	events_send_formats(&ftrace->instances, NULL);
	kernel_file_send(KERNEL_FILE(LAST_BOOT_INFO), buffer->dir, "last_boot_info");
	return true;
}

static bool set_tracer_up(struct ftrace *ftrace, const struct request_item *item,
			  tw_Failure *failure)
{
	if (CONFIG_NOISE_TRACERS && item->message.set_tracer.noise)
		return noise_tracer_start(&ftrace->instances, item, failure);
	return tracer_configure(&ftrace->tracer, &ftrace->instances, item, failure);
}

bool ftrace_open(struct ftrace **opened, const struct scope *scope, struct perf *perf,
		 tw_Failure *failure)
{
	const struct request_item *tracer = REQUEST_FIND(scope->request, set_tracer);
	struct ftrace *ftrace = *opened = calloc(1, sizeof(*ftrace));

	if (!ftrace)
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	if (!instances_open(&ftrace->instances, scope, failure))
		return false;
	kernel_file_send(KERNEL_FILE(PRINTK_FORMATS), ftrace->instances.tracefs, "printk_formats");
	if (CONFIG_EXTRACT && scope->start->extract)
		return find_existing(ftrace, scope->start->instance, failure);
	/* Anyone may write a marker to the instance, whether or not markers were asked for. */
	kernel_file_send(
		&(tw_KernelFile){.kind = tw_KernelFile_Kind_EVENT_FORMAT, .name = "ftrace"},
		ftrace->instances.tracefs, "events/ftrace/print/format");
	/* Probes come first, so that they are removed after the instances that use them. */
	if (!probes_define(&ftrace->instances, failure))
		return false;
	if (CONFIG_PERF)
		probes_identify_counters(&ftrace->instances, perf);
	return (!CONFIG_LATENCY_TRIGGER ||
		wakeups_measure(&ftrace->wakeups, &ftrace->instances, failure)) &&
	       (!tracer || set_tracer_up(ftrace, tracer, failure)) &&
	       events_enable(&ftrace->events, &ftrace->instances, perf, failure);
}

const char *ftrace_marker_path(const struct ftrace *ftrace)
{
	return ftrace->events.marker_path[0] ? ftrace->events.marker_path : NULL;
}

bool ftrace_attach(struct ftrace *ftrace, tw_Failure *failure)
{
	const struct scope *scope = ftrace->instances.scope;
	const struct request_item *tracer = REQUEST_FIND(scope->request, set_tracer);
	struct cpuset cpus = scope->cpus;
	uint32_t index = 0;

	if (!events_filter_tasks(&ftrace->events, &ftrace->instances, failure) ||
	    (ftrace->tracer.traced &&
	     !tracer_attach(&ftrace->tracer, &tracer->message.set_tracer, failure)) ||
	    (CONFIG_FLIGHT_RECORDER && !triggers_arm(&ftrace->events.triggers, failure)))
		return false;
	/* Before Linux 5.0 a poll wakes at the first event, by an interrupt that splits a graph. */
	if (CONFIG_OLD_KERNELS && !file_exists(ftrace->instances.tracefs, "buffer_percent"))
		ftrace->false_wakings = FALSE_WAKINGS_MAX;
	if (!scope->start->extract)
		cpuset_intersect(&cpus, &scope->online);
	for_each_buffer(buffer, &ftrace->instances) {
		buffer->about.index = index++;
		if (!buffer_open(buffer, scope, &cpus, failure) ||
		    (CONFIG_EXTRACT && scope->start->keep_extract &&
		     !extract_through_copy(buffer, failure)))
			return false;
	}
	return true;
}

static void set_tracing(struct ftrace *ftrace, const char *value)
{
	if (ftrace->instances.scope->start->extract)
		return;
	for_each_buffer(buffer, &ftrace->instances)
		write_text(buffer->dir, "tracing_on", value);
}

void ftrace_start(struct ftrace *ftrace)
{
	/* What fired a trigger during the set-up is not in the recording. */
	if (CONFIG_FLIGHT_RECORDER && triggers_have_fired(&ftrace->events.triggers))
		triggers_rearm(&ftrace->events.triggers);
	set_tracing(ftrace, "1");
}

void ftrace_stop(struct ftrace *ftrace)
{
	set_tracing(ftrace, "0");
}

void ftrace_add_cpu(struct ftrace *ftrace, int cpu)
{
	/* The kernel gave the CPU its buffer as it came up, so nothing has been missed. */
	for_each_buffer(buffer, &ftrace->instances) {
		if (cpuset_has(&ftrace->instances.scope->cpus, cpu) &&
		    !buffer_open_cpu(buffer, cpu))
			outbox_loss((tw_Loss){.cause = tw_Loss_Cause_LATE_ATTACH,
					      .time = clock_now(),
					      .cpu = cpu});
	}
}

size_t ftrace_watch(struct ftrace *ftrace, struct pollfd *watched, uint64_t *due)
{
	size_t count = 0;

	if (ftrace->hurry_at)
		*due = MIN(*due, ftrace->hurry_at);
	for_each_buffer(buffer, &ftrace->instances) {
		cpuset_for_each(cpu, &ftrace->instances.scope->cpus) {
			int fd = ftrace->false_wakings < FALSE_WAKINGS_MAX ? buffer->cpus[cpu].fd
									   : -1;

			watched[count++] = (struct pollfd){fd, POLLIN, 0};
		}
	}
	return count;
}

void ftrace_collect(struct ftrace *ftrace, uint64_t time)
{
	size_t most = 0;

	for_each_buffer(buffer, &ftrace->instances) {
		for (int cpu = 0; cpu < buffer->cpu_limit; cpu++) {
			size_t size = buffer_collect(buffer, cpu, time);

			most = MAX(most, size);
		}
	}
	/* A reading in a hurry comes eight times as soon, so it finds that much less. */
	size_t filling = ftrace->instances.scope->buffer_size / (ftrace->hurry_at ? 24 : 3);

	ftrace->hurry_at = most > filling ? clock_now() + HURRY_INTERVAL : 0;
	if (CONFIG_LATENCY_TRIGGER)
		wakeups_tend(&ftrace->wakeups, time);
}

void ftrace_collect_woken(struct ftrace *ftrace, const struct pollfd *watched)
{
	uint64_t now = clock_now();

	for_each_buffer(buffer, &ftrace->instances) {
		cpuset_for_each(cpu, &ftrace->instances.scope->cpus) {
			if (!watched++->revents)
				continue;
			bool was_filling = buffer_collect(buffer, cpu, now) >=
					   ftrace->instances.scope->buffer_size / 16;

			ftrace->false_wakings = was_filling ? 0 : ftrace->false_wakings + 1;
		}
	}
	if (ftrace->hurry_at && now >= ftrace->hurry_at)
		ftrace_collect(ftrace, now);
}

void ftrace_send_names(const struct ftrace *ftrace)
{
	kernel_file_send(KERNEL_FILE(SAVED_CMDLINES), ftrace->instances.tracefs, "saved_cmdlines");
}

void ftrace_finish(struct ftrace *ftrace)
{
	for_each_buffer(buffer, &ftrace->instances)
		buffer_send_last_losses(buffer, ftrace->instances.scope->stopped_at);
	probes_send_misses(&ftrace->instances);
	ftrace_send_names(ftrace);
}

void ftrace_free(struct ftrace *ftrace)
{
	instances_close(&ftrace->instances);
	events_free(&ftrace->events);
	free(ftrace);
}

struct triggers *ftrace_triggers(struct ftrace *ftrace)
{
	return &ftrace->events.triggers;
}
