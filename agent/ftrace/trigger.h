#pragma once

/*
 * The kernel judges the flight recorder's triggers, so the agent need not read events. Each is a
 * one-shot enable_event trigger, which works for markers too; its count shows when it has fired.
 */

#include "agent/ftrace/instances.h"

/* All zero is none. */
struct triggers {
	struct trigger {
		const struct buffer *buffer;
		char file[400];
		char *filter;
	} * items;
	size_t count;
	const char *flag_event;
};

/* `event` is SYSTEM/NAME. */
bool trigger_add(struct triggers *triggers, const struct buffer *buffer, const char *event,
		 const char *filter);
bool triggers_arm(struct triggers *triggers, tw_Failure *failure);
bool triggers_have_fired(const struct triggers *triggers);
void triggers_rearm(const struct triggers *triggers);
void triggers_free(struct triggers *triggers);
