#include "agent/ftrace/top_level.h"

#include <sys/file.h>

#include "agent/system/files.h"
#include "agent/system/undo.h"

enum {
	LINES_EXAMINED = 2000
};

static bool in_use(tw_Failure *failure, const char *file)
{
	errno = EBUSY;
	return refuse(failure, tw_Failure_Kind_IN_USE, file);
}

/* Keeps other agents away. Other tools can be told only by what they have set. */
static bool lock(struct instances *instances, const char *file, tw_Failure *failure)
{
	if (instances->lock < 0)
		instances->lock = openat(instances->tracefs, "README", O_RDONLY | O_CLOEXEC);
	return flock(instances->lock, LOCK_EX | LOCK_NB) == 0 || in_use(failure, file);
}

bool top_level_claim_setting(struct instances *instances, const char *file, tw_Failure *failure)
{
	char value[64];

	if (!READ_TEXT(instances->tracefs, file, value))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, file);
	bool is_zero = strcmp(value, "0") == 0;

	if (value[0] && value[0] != '#' && !is_zero && strcmp(value, "no pid") != 0)
		return in_use(failure, file);
	return lock(instances, file, failure) &&
	       undo_note(UNDO_WRITE, file, is_zero ? "0" : "", failure);
}

/* Markers gather there whenever a program writes them, with nobody tracing. */
static bool holds_a_trace(const struct instances *instances)
{
	AUTO(lines_close) struct lines trace;
	const char *line;

	lines_open(&trace, instances->tracefs, "trace");
	for (int i = 0; i < LINES_EXAMINED && (line = lines_next(&trace)); i++) {
		if (line[0] != '#' && strstr(line, "] ") && !strstr(line, "tracing_mark_write"))
			return true;
	}
	return false;
}

static bool is_free(struct instances *instances, tw_Failure *failure)
{
	if (!text_is(instances->tracefs, "current_tracer", "nop"))
		return in_use(failure, "current_tracer");
	if (!text_is(instances->tracefs, "set_event", ""))
		return in_use(failure, "set_event");
	return lock(instances, "trace", failure) &&
	       (!holds_a_trace(instances) || in_use(failure, "trace"));
}

struct buffer *top_level_claim(struct instances *instances, tw_Failure *failure)
{
	struct buffer *buffer = &instances->buffers[TOP_LEVEL];

	if (buffer->exists)
		return buffer;
	buffer->shared = true;
	COPY_TEXT(buffer->path, "./");
	bool claimed = is_free(instances, failure) &&
		       buffer_find(buffer, instances->tracefs, failure) &&
		       instance_configure(instances, buffer, failure);

	return claimed ? buffer : NULL;
}
