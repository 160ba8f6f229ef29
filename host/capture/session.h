#pragma once

#include "host/base/map.h"
#include "host/capture/clocks/clocks.h"
#include "host/capture/clocks/guest.h"
#include "host/capture/command_streams.h"
#include "host/capture/link/connection.h"
#include "host/capture/link/transport.h"
#include "host/capture/request/request.h"
#include "host/layouts/messages.h"

/* One target: its link, and the request that runs on it. */

enum session_state {
	SESSION_NEW, /* not greeted yet */
	SESSION_READY,
	SESSION_STARTING,
	SESSION_RECORDING,
	SESSION_ENDED, /* it may still answer queries */
};

enum link_state {
	LINK_WAITING, /* for the next attempt */
	LINK_DIALING,
	LINK_GREETING,
	LINK_UP,
	LINK_GONE,
};

struct answer {
	tw_Answer about;
	struct buffer data;
};

struct missing_counter {
	char *name;
	int error;
};

struct code_range {
	uint64_t start, size;
};

struct session {
	struct capture *capture;
	const struct target_options *options;
	char **command; /* NULL unless the traced command runs on this target */
	char name[sizeof(((tw_Target *)0)->name)];
	int number; /* in the recording; -1 until it is part of one */
	enum session_state state;
	struct error error; /* its text is set once the session has failed */
	bool error_shown;

	tw_Hello hello;
	tw_Target target;
	bool is_this_machine;

	struct transport transport;
	struct connection connection;
	struct dial *dial;
	enum link_state link_state;
	unsigned connections, failed_attempts;
	uint64_t down_since, next_attempt;
	uint64_t last_heard, expecting_since;
	uint64_t received; /* bytes */

	struct request request;
	unsigned runs; /* before this one */
	bool refused, stopping, backlog_filled;
	bool restoring; /* all data has come, and the agent is putting the target back */
	bool killing;	/* its command */
	struct command_streams streams;
	tw_Failure failure;
	tw_Started started;
	tw_Finished finished;
	uint64_t start_time; /* on the host's clock */
	uint64_t last_mark;
	uint32_t sequence, acknowledged;
	VECTOR(struct missing_counter) missing_counters;
	unsigned windows_fired, windows_asked;
	uint64_t symbols_stamp; /* of the kernel symbols that were recorded */
	struct code_range kernel_code;
	VECTOR(struct code_range) module_code;
	VECTOR(tw_Window) windows;
	struct map mapped_files; /* of tw_MappedFile, by identity */
	struct buffer scratch;

	/* Frames wait in these until every target has started, and then for a live reader. */
	struct frame_queue described, data;

	uint32_t last_asked;
	VECTOR(struct answer) answers;
	unsigned unanswered;

	struct session_clock clock;
	struct guest guest;
};

struct session *session_new(struct capture *capture, const struct target_options *options);
void session_free(struct session *session);

/* Dropped while the link is down. */
void session_send(struct session *session, tw_Message *message, struct bytes data);
/* Makes a session that has finished ready for its request again. */
void session_reset(struct session *session);
/* Sends the request that was built for it. */
void session_start(struct session *session);
void session_stop(struct session *session);
/* Once only. True if the command was all that the session still waited for. */
bool session_kill_command(struct session *session);
/* False if the frame breaks the protocol. */
bool session_take_frame(struct session *session, const struct frame *frame);
/* Adds a message of the host's own to this target's part of the recording. */
void session_record(struct session *session, tw_Message *message, struct bytes data);
void session_record_kernel_file(struct session *session, const struct frame *frame);
/* Ends it for the given reason, unless it has ended by itself. */
void session_fail(struct session *session, const struct error *cause);

/* Frames for a live reader, in an order in which each can be understood. */
bool session_next_frame(struct session *session, struct frame *frame);
/* The latest with that build-id or code. NULL if the target announced none. */
const tw_MappedFile *session_mapped_file(const struct session *session,
					 const tw_FileIdentity *identity);

static inline bool session_has_feature(const struct session *session, tw_Feature feature)
{
	return session->hello.features & feature;
}

/* Its place among the recording's targets; -1 until it is one of them. */
static inline int session_number(const struct session *session)
{
	return session->number;
}

static inline bool session_is_connected(const struct session *session)
{
	return session->link_state == LINK_UP;
}

/* When it began to record, on the recording's clock. */
static inline uint64_t session_common_start(const struct session *session)
{
	const tw_ClockSample *clock = &session->clock.recorded;

	return session->started.time + (clock->common_time - clock->target_time);
}

/* Each is all zero until the agent has sent it. */
static inline const tw_Started *session_started(const struct session *session)
{
	return &session->started;
}

static inline const tw_Finished *session_finished(const struct session *session)
{
	return &session->finished;
}
