#include <sys/stat.h>

#include "agent/ftrace/extract.h"
#include "agent/ftrace/reach.h"
#include "agent/ftrace/state.h"
#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/system/tracefs.h"
#include "agent/system/undo.h"
#include "agent/target/kernel_files.h"
#include "config.h"

/* Some kernels wake a poll for any data at all, whatever buffer_percent says. */
enum {
	FALSE_WAKINGS_MAX = 8
};

#define HURRY_INTERVAL (5 * MILLISECOND)

#define for_each_buffer(buffer, ftrace)                                                            \
	for (struct buffer * (buffer) = (ftrace)->buffers;                                         \
	     (buffer) < (ftrace)->buffers + FTRACE_BUFFERS_MAX; (buffer)++)                        \
		if ((buffer)->exists)

bool ftrace_set(struct ftrace *ftrace, const struct buffer *buffer, const char *file,
		const char *value, tw_Failure *failure)
{
	const char *path = FORMAT("%s%s", buffer->path, file);

	if (buffer->shared)
		return undo_set(ftrace->tracefs, path, value, failure);
	return write_text(buffer->dir, file, value) ||
	       refuse(failure, tw_Failure_Kind_TRACEFS_FILE, file);
}

static bool limit_cpus(struct ftrace *ftrace, const struct buffer *buffer, tw_Failure *failure)
{
	const struct cpuset *cpus = &ftrace->scope->cpus;
	char mask[MAX_CPUS / 32 * sizeof("ffffffff")] = "";

	for (int word = (cpuset_limit(cpus) - 1) / 32; word >= 0; word--)
		format_into(mask + strlen(mask), sizeof("ffffffff,"), word ? "%x," : "%x",
			    cpus->words[word]);
	return ftrace_set(ftrace, buffer, "tracing_cpumask", mask, failure);
}

bool ftrace_configure(struct ftrace *ftrace, const struct buffer *buffer, tw_Failure *failure)
{
	/* An instance starts with the top level's options, whatever they are. */
	static const char *const settings[][2] = {
		{"options/overwrite", "1"},  {"options/markers", "1"},
		{"options/stacktrace", "0"}, {"options/userstacktrace", "0"},
		{"buffer_percent", "25"},
	};
	const char *size = FORMAT("%zu", MAX(ftrace->scope->buffer_size / KIB, 1));

	/* The kernel would try, and wake the OOM killer. */
	errno = ENOMEM;
	if (ftrace->scope->buffer_size > scope_affordable_buffer(ftrace->scope))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "buffer_size_kb");
	/*
	 * The top-level buffer grows on the first use of any events. Some kernels take the resizing
	 * of an instance for that growth, and would leave the next user with 7 KiB.
	 */
	if (!buffer->shared)
		write_text(buffer->dir, "events/enable", "0");
	if (!ftrace_set(ftrace, buffer, "tracing_on", "0", failure) ||
	    !ftrace_set(ftrace, buffer, "trace_clock", "mono_raw", failure) ||
	    !ftrace_set(ftrace, buffer, "buffer_size_kb", size, failure))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *file = settings[i][0], *value = settings[i][1];

		if (file_exists(buffer->dir, file) && !text_is(buffer->dir, file, value) &&
		    !ftrace_set(ftrace, buffer, file, value, failure))
			return false;
	}
	return !ftrace->scope->start->cpus[0] || limit_cpus(ftrace, buffer, failure);
}

struct buffer *ftrace_instance(struct ftrace *ftrace, enum buffer_use use, tw_Failure *failure)
{
	static const char *const suffixes[] = {"", "-system", "-sites", "-stacks"};

	struct buffer *buffer = &ftrace->buffers[use];
	const char *path = FORMAT("instances/tracewire-%s%s", ftrace->tag, suffixes[use]);

	if (buffer->exists)
		return buffer;
	format_into(buffer->path, sizeof(buffer->path), "%s/", path);
	buffer->about.role =
		use == FOR_CALL_SITES ? tw_Buffer_Role_CALL_SITES : tw_Buffer_Role_EVENTS;
	bool made = undo_note(UNDO_REMOVE_INSTANCE, path, "", failure) &&
		    (mkdirat(ftrace->tracefs, path, 0700) == 0 ||
		     refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "instances"));

	return made && buffer_find(buffer, ftrace->tracefs, failure) &&
			       ftrace_configure(ftrace, buffer, failure)
		       ? buffer
		       : NULL;
}

static bool append_ids(const struct buffer *buffer, const char *file, const struct ids *ids,
		       tw_Failure *failure)
{
	AUTO_FREE char *list = calloc(ids->count + 1, sizeof("4194304"));

	for (size_t i = 0, size = 0; list && i < ids->count; i++)
		size += strlen(format_into(list + size, sizeof("4194304 "), "%d ", ids->items[i]));
	return !ids->count || (list && append_text(buffer->dir, file, list)) ||
	       refuse(failure, tw_Failure_Kind_TRACEFS_FILE, file);
}

/* With the fork option, the threads that the kernel starts later are followed too. */
static bool add_kernel_threads(const struct buffer *buffer, tw_Failure *failure)
{
	AUTO(ids_free) struct ids threads = {0};

	reach_list_kernel_threads(&threads);
	return append_ids(buffer, "set_event_pid", &threads, failure);
}

bool ftrace_filter_tasks(struct ftrace *ftrace, const struct buffer *buffer, const char *kind,
			 tw_Failure *failure)
{
	const struct scope *scope = ftrace->scope;
	const char *file = FORMAT("set_%s_%spid", strcmp(kind, "event") == 0 ? "event" : "ftrace",
				  scope->system_wide ? "notrace_" : "");
	AUTO(ids_free) struct ids threads = {0};

	if (scope->system_wide && (!scope->excluded.count || !file_exists(buffer->dir, file)))
		return true;
	if ((buffer->shared && !top_level_claim_setting(ftrace, file, failure)) ||
	    !ftrace_set(ftrace, buffer, FORMAT("options/%s-fork", kind),
			scope->system_wide ? "0" : "1", failure))
		return false;
	/* The second pass takes in threads that started during the first. */
	for (int pass = 0; pass < (scope->system_wide || scope->is_command ? 1 : 2); pass++) {
		threads.count = 0;
		processes_list_threads(scope->system_wide ? &scope->excluded : &scope->pids,
				       &threads);
		/* An empty list would mean every task. */
		if (!threads.count && !pass && !scope->system_wide)
			return refuse(failure, tw_Failure_Kind_NO_PROCESS,
				      FORMAT("%d", scope->pids.items[0]));
		if (!append_ids(buffer, file, &threads, failure))
			return false;
	}
	return true;
}

static bool reach_tracefs(struct ftrace *ftrace, tw_Failure *failure)
{
	bool mounted_it;

	/* It stays mounted for the session, since programs write their markers by its path. */
	ftrace->tracefs = tracefs_hold(&mounted_it);
	if (ftrace->tracefs < 0)
		return refuse(failure, tw_Failure_Kind_NO_TRACEFS, "/sys/kernel/tracing");
	if (!mounted_it || undo_note(UNDO_UNMOUNT, "", "", failure))
		return true;
	close_at(&ftrace->tracefs);
	tracefs_unmount();
	return false;
}

/* In a container our process ids would select, and name, other tasks than ftrace means by them. */
static bool check_pid_namespace(tw_Failure *failure)
{
	const ino_t initial_namespace = 0xeffffffc;
	struct stat own;

	if (stat("/proc/self/ns/pid", &own) != 0 || own.st_ino == initial_namespace)
		return true;
	COPY_TEXT(
		failure->detail,
		"the agent runs in a PID namespace; give its container the host's (docker --pid=host, hostPID)");
	errno = 0;
	return refuse(failure, tw_Failure_Kind_OTHER, "tracepoints");
}

static bool find_existing(struct ftrace *ftrace, const char *name, tw_Failure *failure)
{
	struct buffer *buffer = &ftrace->buffers[TOP_LEVEL];

	buffer->shared = true;
	COPY_TEXT(buffer->about.name, name);
	format_into(buffer->path, sizeof(buffer->path), name[0] ? "instances/%s/" : "./", name);
	errno = EINVAL;
	if (strpbrk(name, "/ \n") || strcmp(name, "..") == 0)
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, buffer->path);
	if (!buffer_find(buffer, ftrace->tracefs, failure) ||
	    !ftrace_set(ftrace, buffer, "tracing_on", "0", failure))
		return false;
	/* What it holds may be of events that have been turned off since. */
	events_send_formats(ftrace, NULL);
	kernel_file_send(KERNEL_FILE(LAST_BOOT_INFO), buffer->dir, "last_boot_info");
	return true;
}

bool ftrace_open(struct ftrace **opened, const struct scope *scope, struct perf *perf,
		 tw_Failure *failure)
{
	const struct request_item *tracer = REQUEST_FIND(scope->request, set_tracer);
	struct ftrace *ftrace = *opened = calloc(1, sizeof(*ftrace));

	if (!ftrace)
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	*ftrace = (struct ftrace){.scope = scope, .perf = perf, .tracefs = -1, .lock = -1};
	format_into(ftrace->tag, sizeof(ftrace->tag), "%08x",
		    (uint32_t)(scope->id ^ scope->id >> 32));
	if (!check_pid_namespace(failure) || !reach_tracefs(ftrace, failure))
		return false;
	kernel_file_send(KERNEL_FILE(PRINTK_FORMATS), ftrace->tracefs, "printk_formats");
	if (scope->start->extract)
		return find_existing(ftrace, scope->start->instance, failure);
	/* Anyone may write a marker to the instance, whether or not markers were asked for. */
	kernel_file_send(
		&(tw_KernelFile){.kind = tw_KernelFile_Kind_EVENT_FORMAT, .name = "ftrace"},
		ftrace->tracefs, "events/ftrace/print/format");
	/* Probes come first, so that they are removed after the instances that use them. */
	return probes_define(ftrace, failure) &&
	       (!tracer || tracer_configure(ftrace, tracer, failure)) &&
	       events_enable(ftrace, failure);
}

const char *ftrace_marker_path(const struct ftrace *ftrace)
{
	return ftrace->marker_path[0] ? ftrace->marker_path : NULL;
}

bool ftrace_attach(struct ftrace *ftrace, tw_Failure *failure)
{
	const struct scope *scope = ftrace->scope;
	const struct request_item *tracer = REQUEST_FIND(scope->request, set_tracer);
	struct cpuset cpus = scope->cpus;
	uint32_t index = 0;

	if ((ftrace->filters_tasks &&
	     !ftrace_filter_tasks(ftrace, &ftrace->buffers[FOR_SCOPE], "event", failure)) ||
	    (ftrace->follows_kernel_threads &&
	     !add_kernel_threads(&ftrace->buffers[FOR_SCOPE], failure)) ||
	    (ftrace->buffers[FOR_KERNEL_STACKS].exists &&
	     !ftrace_filter_tasks(ftrace, &ftrace->buffers[FOR_KERNEL_STACKS], "event", failure)) ||
	    (ftrace->traced && !tracer_attach(ftrace, &tracer->message.set_tracer, failure)) ||
	    (CONFIG_FLIGHT_RECORDER && !triggers_arm(ftrace, failure)))
		return false;
	if (!scope->start->extract)
		cpuset_intersect(&cpus, &scope->online);
	for_each_buffer(buffer, ftrace) {
		buffer->about.index = index++;
		if (!buffer_open(buffer, scope, &cpus, failure) ||
		    (scope->start->keep_extract && !extract_through_copy(buffer, failure)))
			return false;
	}
	return true;
}

static void set_tracing(struct ftrace *ftrace, const char *value)
{
	if (ftrace->scope->start->extract)
		return;
	for_each_buffer(buffer, ftrace)
		write_text(buffer->dir, "tracing_on", value);
}

void ftrace_start(struct ftrace *ftrace)
{
	set_tracing(ftrace, "1");
}

void ftrace_stop(struct ftrace *ftrace)
{
	set_tracing(ftrace, "0");
}

void ftrace_add_cpu(struct ftrace *ftrace, int cpu)
{
	/* The kernel gave the CPU its buffer as it came up, so nothing has been missed. */
	for_each_buffer(buffer, ftrace) {
		if (cpuset_has(&ftrace->scope->cpus, cpu) && !buffer_open_cpu(buffer, cpu))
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
	for_each_buffer(buffer, ftrace) {
		cpuset_for_each(cpu, &ftrace->scope->cpus) {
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

	for_each_buffer(buffer, ftrace) {
		for (int cpu = 0; cpu < buffer->cpu_limit; cpu++) {
			size_t size = buffer_collect(buffer, cpu, time);

			most = MAX(most, size);
		}
	}
	/* A reading in a hurry comes eight times as soon, so it finds that much less. */
	size_t filling = ftrace->scope->buffer_size / (ftrace->hurry_at ? 24 : 3);

	ftrace->hurry_at = most > filling ? clock_now() + HURRY_INTERVAL : 0;
}

void ftrace_collect_woken(struct ftrace *ftrace, const struct pollfd *watched)
{
	uint64_t now = clock_now();

	for_each_buffer(buffer, ftrace) {
		cpuset_for_each(cpu, &ftrace->scope->cpus) {
			if (!watched++->revents)
				continue;
			bool was_filling =
				buffer_collect(buffer, cpu, now) >= ftrace->scope->buffer_size / 16;

			ftrace->false_wakings = was_filling ? 0 : ftrace->false_wakings + 1;
		}
	}
	if (ftrace->hurry_at && now >= ftrace->hurry_at)
		ftrace_collect(ftrace, now);
}

void ftrace_send_names(const struct ftrace *ftrace)
{
	kernel_file_send(KERNEL_FILE(SAVED_CMDLINES), ftrace->tracefs, "saved_cmdlines");
}

void ftrace_finish(struct ftrace *ftrace)
{
	for_each_buffer(buffer, ftrace)
		buffer_send_last_losses(buffer, ftrace->scope->stopped_at);
	ftrace_send_names(ftrace);
}

void ftrace_free(struct ftrace *ftrace)
{
	for_each_buffer(buffer, ftrace)
		buffer_close(buffer);
	close_at(&ftrace->tracefs);
	close_at(&ftrace->lock);
	for (size_t i = 0; i < ftrace->trigger_count; i++)
		free(ftrace->triggers[i].filter);
	free(ftrace->triggers);
	free(ftrace->others_filter);
	free(ftrace);
}
