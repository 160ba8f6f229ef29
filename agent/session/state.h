#pragma once

#include "agent/command/command.h"
#include "agent/failure.h"
#include "agent/ftrace/ftrace.h"
#include "agent/perf/perf.h"
#include "agent/target/hotplug.h"
#include "agent/target/wall_clock.h"
#include "common/util.h"
#include "config.h"

/* Shared by the files of this folder. */

struct session {
	struct scope scope;
	struct ftrace *ftrace;
	struct perf *perf;
	struct command command;
	struct hotplug hotplug;
	struct wall_clock wall_clock;
	struct pollfd *watched;
	size_t backlog_size, flight_size;
	uint32_t modules_hash;
	uint64_t started_at, started_cpu_time;
	uint64_t next_round, next_read, last_mark;
	uint64_t fired_at;
	uint32_t windows;
	bool ended_by_trigger;
};

/* These let the compiler drop what was not configured. */
#define HAS_FTRACE(session) (CONFIG_FTRACE && (session)->ftrace)
#define HAS_PERF(session) (CONFIG_PERF && (session)->perf)
#define HAS_COMMAND(session) (CONFIG_COMMANDS && (session)->command.pid)
#define HAS_FLIGHT(session) (CONFIG_FLIGHT_RECORDER && (session)->flight_size)

static inline bool session_has_records(const struct session *session)
{
	return HAS_FTRACE(session) || (HAS_PERF(session) && perf_has_samples(session->perf));
}

/* prepare.c */
/* Opens all that the request needs, and describes the target. Nothing records yet. */
bool session_prepare(struct session *session, const struct request *request, tw_Failure *failure);
/* Sends the kernel's modules and symbols again if they have changed. */
void session_follow_modules(struct session *session);

/* record.c */
/* Starts, reads the buffers until something ends the session, and sends the rest. */
void session_record(struct session *session);
/* Takes the session, for the outbox. */
void session_attend(void *context);
