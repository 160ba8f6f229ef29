/* One target of a capture: the parts that serve it, and the state of its request. */
#pragma once

#include "host/capture/announced_files.h"
#include "host/capture/clocks/clock_meter.h"
#include "host/capture/clocks/guest.h"
#include "host/capture/command_streams.h"
#include "host/capture/feed.h"
#include "host/capture/held_tracking.h"
#include "host/capture/kernel_code.h"
#include "host/capture/link/channel.h"
#include "host/capture/request/request.h"
#include "host/capture/transfers.h"
#include "host/layouts/messages.h"

enum session_state {
	SESSION_NEW, /* not greeted yet */
	SESSION_READY,
	SESSION_STARTING,
	SESSION_RECORDING,
	SESSION_ENDED, /* it may still answer queries */
};

struct missing_counter {
	char *name;
	int error;
	uint32_t request;
};

/* How far the agent has come with the request. */
struct run_progress {
	bool refused; /* `failure` says why */
	bool stopping;
	bool restoring; /* all data has come, and the agent is putting the target back */
	bool killing;	/* its command */
	bool backlog_filled;
	tw_Failure failure;
	tw_Started started;
	tw_Finished finished;
	uint64_t start_time; /* on the host's clock */
	uint64_t last_mark;
	uint32_t sequence, acknowledged; /* of frames */
};

/* What a flight recorder has saved, one window for each time that a trigger fired. */
struct flight_windows {
	unsigned fired;
	unsigned spread; /* of those that fired: the other targets have been told */
	unsigned asked;	 /* the count that it will reach because of other targets' triggers */
	VECTOR(tw_Window) ended;
};

struct session {
	struct capture *capture; /* whose loop serves it; NULL when planning without a target */
	const struct capture_options *capture_options;
	const struct target_options *options;
	char **command; /* NULL unless the traced command runs on this target */
	char name[sizeof(((tw_Target *)0)->name)];
	enum session_state state;
	bool interrupted;   /* by the user */
	struct error error; /* its text is set once the session has failed */
	bool error_shown;

	/* From the agent's greeting. */
	tw_Hello hello;
	tw_Target target;
	bool is_this_machine;

	struct request request;
	struct run_progress run;
	unsigned earlier_runs;
	VECTOR(struct missing_counter) missing_counters;
	struct flight_windows windows;

	struct channel channel;
	struct transfers transfers;
	struct feed feed;
	struct held_tracking held_tracking;
	struct command_streams streams;
	struct announced_files files;
	struct kernel_code kernel_code;
	struct session_clock clock;
	struct guest guest;
	struct buffer scratch; /* for expanding a frame */
};

/* All three must outlive it. */
struct session *session_new(const struct capture_options *capture_options,
			    const struct target_options *options, const struct frame_sink *sink);
void session_free(struct session *session);

/* Makes a session that has finished ready for its request again. */
void session_reset(struct session *session);
/* Sends the request that was built for it. */
void session_start(struct session *session);
void session_stop(struct session *session);
/* Once only. True if the command was all that the session still waited for. */
bool session_kill_command(struct session *session);
/* Ends it for the given reason, unless it has ended by itself. */
void session_fail(struct session *session, const struct error *cause);

/* After a reconnection it goes on where it was. It ends at once if the link is gone for good. */
void session_start_transfer(struct session *session, const struct transfer *transfer);
void session_advance_transfers(struct session *session);

static inline bool session_has_feature(const struct session *session, tw_Feature feature)
{
	return session->hello.features & feature;
}

/* Its place among the recording's targets; -1 until it is one of them. */
static inline int session_number(const struct session *session)
{
	return session->feed.number;
}

static inline bool session_is_connected(const struct session *session)
{
	return session->channel.state == CHANNEL_UP;
}

/* When it began to record, on the recording's clock. */
static inline uint64_t session_common_start(const struct session *session)
{
	const tw_ClockSample *clock = &session->clock.recorded;

	return session->run.started.time + (clock->common_time - clock->target_time);
}

/* Each is all zero until the agent has sent it. */
static inline const tw_Started *session_started(const struct session *session)
{
	return &session->run.started;
}

static inline const tw_Finished *session_finished(const struct session *session)
{
	return &session->run.finished;
}
