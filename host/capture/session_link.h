/* Keeps a session connected: greets its agent, notices silence, and reconnects. */
#pragma once

#include <poll.h>

#include "host/capture/session.h"

enum {
	/* The last is for the command's input. */
	SESSION_POLL_FDS = CHANNEL_POLL_FDS + 1
};

/* A target that cannot be reached fails its session. */
void session_link_open(struct session *session);
/* Fills in what to wait for. True if there is work to do without waiting. */
bool session_link_prepare(const struct session *session, struct pollfd fds[SESSION_POLL_FDS]);
void session_link_serve(struct session *session, const struct pollfd fds[SESSION_POLL_FDS]);
/* Call once the frames so far are written. */
void session_link_acknowledge(struct session *session);
void session_link_abandon(struct session *session, const struct error *cause);
void session_link_close(struct session *session);
