#pragma once

#include <poll.h>

#include "host/capture/session.h"
#include "host/capture/writer/recorder.h"

enum {
	CAPTURE_TICK_MS = 50
};

/* One loop that serves every target of a command. */
struct capture {
	const struct capture_options *options;
	struct probe_resolver resolver;
	VECTOR(struct session *) sessions;
	struct recorder *recorder;
	bool has_reader; /* frames are kept for session_next_frame */
	bool started, stopping, interrupted;
	uint64_t start_time; /* when the last target started */
	unsigned interrupts_seen, triggers_seen;
	bool told_of_waiting;
	struct error error; /* its text is set once the recording cannot be written */
	VECTOR(struct pollfd) fds;
	struct map transfers; /* each session's queue, by the session's address */
	/* Takes the frames that arrive while their reader waits for an answer. May be NULL. */
	void (*while_waiting)(void *reader);
	void *reader;
};

/*
 * Reaches the targets. One that fails is reported and left out, here and in capture_start, unless
 * it is the last or has the command. The options must outlive the capture.
 */
struct capture *capture_open(const struct capture_options *options, struct error *error);
/* Returns once every target records. May be called again after all have ended. */
bool capture_start(struct capture *capture, struct error *error);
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
/* Stops, waits for the rest, and completes the file. False if any target or the file failed. */
bool capture_finish(struct capture *capture, struct error *error);
/* The traced command's own status, if it ended by itself; else 0. */
int capture_command_status(const struct capture *capture);
/* Call after a summary of losses: names the targets whose link could not keep up. */
void capture_explain_losses(const struct capture *capture);
bool capture_lacks_counters(const struct capture *capture);
void capture_free(struct capture *capture);

/* For sessions. */
char **capture_command_of(const struct capture *capture, const struct session *session);
void capture_write(struct capture *capture, const struct frame *frame);
void capture_spread_trigger(struct capture *capture, const struct session *origin);
