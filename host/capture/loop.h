/* The one loop that serves every target of a command, and acts on the user's signals. */
#pragma once

#include <poll.h>

#include "host/capture/session.h"

enum {
	CAPTURE_TICK_MS = 50
};

struct capture {
	const struct capture_options *options;
	struct probe_resolver resolver;
	VECTOR(struct session *) sessions;
	struct frame_sink sink;
	bool started, stopping, interrupted;
	uint64_t start_time; /* when the last target started */
	unsigned interrupts_seen, triggers_seen;
	bool warned_of_waiting;
	struct error error; /* its text is set once the recording cannot be written */
	VECTOR(struct pollfd) fds;
	/* Takes the frames that arrive while their reader waits for an answer. May be NULL. */
	void (*while_waiting)(void *reader);
	void *reader;
};

/* Waits at most that long for something to happen, and deals with it. */
void capture_poll(struct capture *capture, int timeout_ms);
/* One turn of the loop, for a caller that waits for a target's answer. */
void capture_wait(struct capture *capture);
bool capture_has_session_in(const struct capture *capture, enum session_state state);
bool capture_is_running(const struct capture *capture);
/* Asks the targets to finish. Keep polling until they have. */
void capture_stop(struct capture *capture);
/* Whether any target that records is silent. */
bool capture_link_is_down(const struct capture *capture);
/* The same for the target with this number in the recording. */
bool capture_target_is_silent(const struct capture *capture, unsigned number);
/* Whether frames are kept for a live reader from now on. */
void capture_keep_frames(struct capture *capture, bool keep);
