#include "agent/ftrace/instances.h"

#include <sys/stat.h>

#include "agent/system/files.h"
#include "agent/system/tracefs.h"
#include "agent/system/undo.h"

bool instance_set(struct instances *instances, const struct buffer *buffer, const char *file,
		  const char *value, tw_Failure *failure)
{
	const char *path = FORMAT("%s%s", buffer->path, file);

	if (buffer->shared)
		return undo_set(instances->tracefs, path, value, failure);
	return write_text(buffer->dir, file, value) ||
	       refuse(failure, tw_Failure_Kind_TRACEFS_FILE, file);
}

static bool limit_cpus(struct instances *instances, const struct buffer *buffer,
		       tw_Failure *failure)
{
	const struct cpuset *cpus = &instances->scope->cpus;
	char mask[MAX_CPUS / 32 * sizeof("ffffffff")] = "";

	for (int word = (cpuset_limit(cpus) - 1) / 32; word >= 0; word--)
		format_into(mask + strlen(mask), sizeof("ffffffff,"), word ? "%x," : "%x",
			    cpus->words[word]);
	return instance_set(instances, buffer, "tracing_cpumask", mask, failure);
}

bool instance_configure(struct instances *instances, const struct buffer *buffer,
			tw_Failure *failure)
{
	/* An instance starts with the top level's options, whatever they are. */
	static const char *const settings[][2] = {
		{"options/overwrite", "1"},  {"options/markers", "1"},
		{"options/stacktrace", "0"}, {"options/userstacktrace", "0"},
		{"buffer_percent", "25"},
	};
	const char *size = FORMAT("%zu", MAX(instances->scope->buffer_size / KIB, 1));

	/* The kernel would try, and wake the OOM killer. */
	errno = ENOMEM;
	if (instances->scope->buffer_size > scope_affordable_buffer(instances->scope))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "buffer_size_kb");
	/*
	 * The top-level buffer grows on the first use of any events. Some kernels take the resizing
	 * of an instance for that growth, and would leave the next user with 7 KiB.
	 */
	if (!buffer->shared)
		write_text(buffer->dir, "events/enable", "0");
	if (!instance_set(instances, buffer, "tracing_on", "0", failure) ||
	    !instance_set(instances, buffer, "trace_clock", "mono_raw", failure) ||
	    ((buffer->shared || !instances->scope->keeps_ftrace_size) &&
	     !instance_set(instances, buffer, "buffer_size_kb", size, failure)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		const char *file = settings[i][0], *value = settings[i][1];

		if (file_exists(buffer->dir, file) && !text_is(buffer->dir, file, value) &&
		    !instance_set(instances, buffer, file, value, failure))
			return false;
	}
	return !instances->scope->start->cpus[0] || limit_cpus(instances, buffer, failure);
}

struct buffer *instance_for(struct instances *instances, enum buffer_use use, tw_Failure *failure)
{
	static const char *const suffixes[] = {"", "-system", "-sites", "-stacks"};

	struct buffer *buffer = &instances->buffers[use];
	const char *path = FORMAT("instances/tracewire-%s%s", instances->tag, suffixes[use]);

	if (buffer->exists)
		return buffer;
	format_into(buffer->path, sizeof(buffer->path), "%s/", path);
	buffer->about.role =
		use == FOR_CALL_SITES ? tw_Buffer_Role_CALL_SITES : tw_Buffer_Role_EVENTS;
	bool made = undo_note(UNDO_REMOVE_INSTANCE, path, "", failure) &&
		    (mkdirat(instances->tracefs, path, 0700) == 0 ||
		     refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "instances"));

	return made && buffer_find(buffer, instances->tracefs, failure) &&
			       instance_configure(instances, buffer, failure)
		       ? buffer
		       : NULL;
}

static bool reach_tracefs(struct instances *instances, tw_Failure *failure)
{
	bool mounted_it;

	/* It stays mounted for the session, since programs write their markers by its path. */
	instances->tracefs = tracefs_hold(&mounted_it);
	if (instances->tracefs < 0)
		return refuse(failure, tw_Failure_Kind_NO_TRACEFS, "/sys/kernel/tracing");
	if (!mounted_it || undo_note(UNDO_UNMOUNT, "", "", failure))
		return true;
	close_at(&instances->tracefs);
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

bool instances_open(struct instances *instances, const struct scope *scope, tw_Failure *failure)
{
	*instances = (struct instances){.scope = scope, .tracefs = -1, .lock = -1};
	format_into(instances->tag, sizeof(instances->tag), "%08x",
		    (uint32_t)(scope->id ^ scope->id >> 32));
	return check_pid_namespace(failure) && reach_tracefs(instances, failure);
}

void instances_close(struct instances *instances)
{
	for_each_buffer(buffer, instances)
		buffer_close(buffer);
	close_at(&instances->tracefs);
	close_at(&instances->lock);
}
