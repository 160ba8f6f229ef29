#include "agent/ftrace/trigger.h"

#include "agent/system/files.h"
#include "agent/system/undo.h"

/* What the triggers enable: the first of these rare events that is not being recorded. */
static const char *const flag_events[] = {"oom:mark_victim", "module:module_request",
					  "filelock:time_out_leases", "task:task_rename"};

bool trigger_add(struct triggers *triggers, const struct buffer *buffer, const char *event,
		 const char *filter)
{
	if (!GROW(triggers->items, triggers->count))
		return false;
	struct trigger *trigger = &triggers->items[triggers->count++];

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

static const char *choose_flag_event(const struct triggers *triggers)
{
	char path[128];

	for (size_t i = 0; i < ARRAY_SIZE(flag_events); i++) {
		size_t off = 0;

		while (off < triggers->count && text_is(triggers->items[off].buffer->dir,
							enable_file(path, flag_events[i]), "0"))
			off++;
		if (off == triggers->count)
			return flag_events[i];
	}
	return NULL;
}

static bool arm(const struct triggers *triggers, const struct trigger *trigger)
{
	char command[sizeof(((tw_AddTracepoint *)NULL)->filter) + 128];

	format_into(command, sizeof(command), "enable_event:%s:1 if %s", triggers->flag_event,
		    trigger->filter);
	return append_text(trigger->buffer->dir, trigger->file, command);
}

bool triggers_arm(struct triggers *triggers, tw_Failure *failure)
{
	char path[128];

	if (!triggers->count)
		return true;
	triggers->flag_event = choose_flag_event(triggers);
	errno = EBUSY;
	if (!triggers->flag_event)
		return refuse(failure, tw_Failure_Kind_IN_USE, flag_events[0]);
	for (size_t i = 0; i < triggers->count; i++) {
		const struct trigger *trigger = &triggers->items[i];

		if (!file_exists(trigger->buffer->dir, trigger->file)) {
			COPY_TEXT(
				failure->detail,
				"the kernel has none for this event; one on markers needs Linux 4.18");
			errno = 0;
			return refuse(failure, tw_Failure_Kind_OTHER, "the trigger");
		}
		if (trigger->buffer->shared &&
		    !(undo_note(UNDO_WRITE, enable_file(path, triggers->flag_event), "0",
				failure) &&
		      undo_note(UNDO_APPEND, trigger->file,
				FORMAT("!enable_event:%s", triggers->flag_event), failure)))
			return false;
		if (!arm(triggers, trigger)) {
			COPY_TEXT(failure->detail, "the kernel does not accept this trigger");
			return refuse(failure, tw_Failure_Kind_BAD_FILTER, trigger->file);
		}
	}
	return true;
}

bool triggers_have_fired(const struct triggers *triggers)
{
	char state[256];

	for (size_t i = 0; i < triggers->count; i++) {
		READ_TEXT(triggers->items[i].buffer->dir, triggers->items[i].file, state);
		if (strstr(state, ":count=0"))
			return true;
	}
	return false;
}

void triggers_rearm(const struct triggers *triggers)
{
	char path[128];

	for (size_t i = 0; i < triggers->count; i++) {
		const struct trigger *trigger = &triggers->items[i];

		append_text(trigger->buffer->dir, trigger->file,
			    FORMAT("!enable_event:%s", triggers->flag_event));
		write_text(trigger->buffer->dir, enable_file(path, triggers->flag_event), "0");
	}
	for (size_t i = 0; i < triggers->count; i++)
		arm(triggers, &triggers->items[i]);
}

void triggers_free(struct triggers *triggers)
{
	for (size_t i = 0; i < triggers->count; i++)
		free(triggers->items[i].filter);
	free(triggers->items);
}
