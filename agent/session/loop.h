#pragma once

/* The reading loop of a session, from its start until something ends it and the rest is sent. */

#include "agent/command/command.h"
#include "agent/session/readers.h"
#include "agent/target/wall_clock.h"

struct loop {
	/* The caller sets these. */
	struct scope *scope;
	struct readers *readers;
	struct command *command;
	size_t backlog_size, flight_size;

	struct pollfd *watched;
	struct wall_clock wall_clock;
	uint64_t started_at, started_cpu_time;
	uint64_t next_round, next_read, last_mark;
	uint64_t fired_at; /* when the flight recorder's trigger was noticed; 0 while it is armed */
	uint32_t windows;
	bool ended_by_trigger;
};

#define HAS_FLIGHT(loop) (CONFIG_FLIGHT_RECORDER && (loop)->flight_size)

/* Opens the outbox. Needs loop_close even when it fails. */
bool loop_open(struct loop *loop, tw_Failure *failure);
void loop_run(struct loop *loop);
void loop_close(struct loop *loop);
