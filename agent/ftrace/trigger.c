/*
 * The kernel judges the flight recorder's triggers, so the agent need not read events. Each is a
 * one-shot enable_event trigger, which works for markers too; its count shows when it has fired.
 */
#include "agent/ftrace/state.h"
#include "agent/system/files.h"
#include "agent/system/undo.h"

/* What the triggers enable: the first of these rare events that is not being recorded. */
static const char *const flag_events[] = {"oom:mark_victim", "module:module_request",
					  "filelock:time_out_leases", "task:task_rename"};

bool trigger_add(struct ftrace *ftrace, const struct buffer *buffer, const char *event,
		 const char *filter)
{
	if (!GROW(ftrace->triggers, ftrace->trigger_count))
		return false;
	struct trigger *trigger = &ftrace->triggers[ftrace->trigger_count++];

	/* Without a condition, the kernel would fire it before it looks at the pid filter. */
	*trigger = (struct trigger){.buffer = buffer,
				    .filter = strdup(filter[0] ? filter : "common_pid>=0")};
	format_into(trigger->file, sizeof(trigger->file), "events/%s/trigger", event);
	return trigger->filter;
}

static const char *enable_file(char path[static 128], const char *event)
{
	format_into(path, 128, "events/%s/enable", event);
	*strchr(path, ':') = '/';
	return path;
}

static const char *choose_flag_event(const struct ftrace *ftrace)
{
	char path[128];

	for (size_t i = 0; i < ARRAY_SIZE(flag_events); i++) {
		size_t off = 0;

		while (off < ftrace->trigger_count &&
		       text_is(ftrace->triggers[off].buffer->dir, enable_file(path, flag_events[i]),
			       "0"))
			off++;
		if (off == ftrace->trigger_count)
			return flag_events[i];
	}
	return NULL;
}

static bool arm(const struct ftrace *ftrace, const struct trigger *trigger)
{
	char command[sizeof(((tw_AddTracepoint *)NULL)->filter) + 128];

	format_into(command, sizeof(command), "enable_event:%s:1 if %s", ftrace->flag_event,
		    trigger->filter);
	return append_text(trigger->buffer->dir, trigger->file, command);
}

bool triggers_arm(struct ftrace *ftrace, tw_Failure *failure)
{
	char path[128];

	if (!ftrace->trigger_count)
		return true;
	ftrace->flag_event = choose_flag_event(ftrace);
	errno = EBUSY;
	if (!ftrace->flag_event)
		return refuse(failure, tw_Failure_Kind_IN_USE, flag_events[0]);
	for (size_t i = 0; i < ftrace->trigger_count; i++) {
		const struct trigger *trigger = &ftrace->triggers[i];

		if (trigger->buffer->shared &&
		    !(undo_note(UNDO_WRITE, enable_file(path, ftrace->flag_event), "0", failure) &&
		      undo_note(UNDO_APPEND, trigger->file,
				FORMAT("!enable_event:%s", ftrace->flag_event), failure)))
			return false;
		if (!arm(ftrace, trigger)) {
			COPY_TEXT(failure->detail, "the kernel does not accept this trigger");
			return refuse(failure, tw_Failure_Kind_BAD_FILTER, trigger->file);
		}
	}
	return true;
}

bool ftrace_triggered(const struct ftrace *ftrace)
{
	char state[256];

	for (size_t i = 0; i < ftrace->trigger_count; i++) {
		READ_TEXT(ftrace->triggers[i].buffer->dir, ftrace->triggers[i].file, state);
		if (strstr(state, ":count=0"))
			return true;
	}
	return false;
}

void ftrace_rearm(const struct ftrace *ftrace)
{
	char path[128];

	for (size_t i = 0; i < ftrace->trigger_count; i++) {
		const struct trigger *trigger = &ftrace->triggers[i];

		append_text(trigger->buffer->dir, trigger->file,
			    FORMAT("!enable_event:%s", ftrace->flag_event));
		write_text(trigger->buffer->dir, enable_file(path, ftrace->flag_event), "0");
	}
	for (size_t i = 0; i < ftrace->trigger_count; i++)
		arm(ftrace, &ftrace->triggers[i]);
}
