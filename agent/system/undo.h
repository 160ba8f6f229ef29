#pragma once

/*
 * The log of a session's changes to the target. It lies on a tmpfs and is locked while the session
 * lives, so that its guard, or the next agent, can put right what a killed one left.
 */

#include "agent/failure.h"

enum undo_step {
	UNDO_WRITE = 'w',
	UNDO_APPEND = 'a',
	UNDO_RAISE = 'm', /* writes the number if the file holds a smaller one */
	UNDO_REMOVE_INSTANCE = 'r',
	UNDO_UNMOUNT = 'u',
};

/* Call before making the change. The path, unless absolute, is within tracefs. Both are single
 * lines. */
bool undo_note(enum undo_step step, const char *path, const char *text, tw_Failure *failure);
/* Sets a file of tracefs that holds one value, noting the value that it had. */
bool undo_set(int tracefs, const char *path, const char *value, tw_Failure *failure);
/* Takes this session's steps, last first. */
void undo_session(void);
/* Takes the steps of every log that no agent holds. */
void undo_abandoned(void);
/* The same for some seconds, while a killed agent and its command let go of what they held. */
void undo_after_kill(void);
