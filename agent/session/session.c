#include "agent/session/session.h"

#include "agent/link/hosts.h"
#include "agent/link/outbox.h"
#include "agent/session/loop.h"
#include "agent/session/snapshot.h"
#include "agent/system/affinity.h"
#include "agent/system/files.h"
#include "agent/system/undo.h"

#define NEW_INSTANCE_SIZE (1408 * KIB)

struct session {
	struct scope scope;
	struct readers readers;
	struct command command;
	struct loop loop;
};

static size_t sized(uint64_t asked, uint64_t scaled, size_t least, size_t most)
{
	return (size_t)(asked ? MIN(asked, SIZE_MAX / 4) : MAX(least, MIN(scaled, most)));
}

static void choose_sizes(struct session *session)
{
	struct scope *scope = &session->scope;
	const tw_Start *start = scope->start;
	uint64_t memory = scope->target.memory,
		 cpus = (uint64_t)MAX(cpuset_count(&scope->online), 1);

	scope->keeps_ftrace_size =
		CONFIG_ISOLATION && !start->buffer_size && affinity_finds_isolated_cpus();
	scope->buffer_size = sized(start->buffer_size, memory / 64 / cpus, 256 * KIB,
				   scope->keeps_ftrace_size ? NEW_INSTANCE_SIZE : 8 * MIB);
	session->loop.backlog_size =
		MAX(sized(start->backlog_size, memory / 32, MIB, 64 * MIB), 256 * KIB);
	if (start->keep_time || start->keep_size) {
		size_t size = sized(start->keep_size ? start->keep_size : start->backlog_size,
				    memory / 8, 4 * MIB, 256 * MIB);

		session->loop.flight_size = MAX(size, 512 * KIB);
		session->loop.backlog_size = MIN(session->loop.backlog_size, 2 * MIB);
	}
}

static bool check_features(const struct session *session, tw_Failure *failure)
{
	const struct request *request = session->scope.request;
	const struct request_item *command = REQUEST_FIND(request, command);

	if (!CONFIG_FTRACE && readers_need_ftrace(&session->scope))
		return refuse_not_built_in(failure, "FTRACE");
	if (!CONFIG_EXTRACT && session->scope.start->extract)
		return refuse_not_built_in(failure, "EXTRACT");
	if (!CONFIG_PERF && REQUEST_FIND(request, add_counter))
		return refuse_not_built_in(failure, "PERF");
	if (!CONFIG_FLIGHT_RECORDER && session->loop.flight_size)
		return refuse_not_built_in(failure, "FLIGHT_RECORDER");
	if (!CONFIG_COMMANDS)
		return !command || refuse_not_built_in(failure, "COMMANDS");
	return !command || command_check(command, failure);
}

/* A plan carries what the host would have written into the recording. */
static void send_preamble(const struct scope *scope)
{
	request_for_each(item, scope->request, recording)
		outbox_send(&(tw_Message){.which_body = tw_Message_recording_tag,
					  .recording = item->message.recording},
			    (struct bytes){item->data.data, MIN(item->data.size, OUTBOX_DATA_MAX)});
	outbox_send(&(tw_Message){.which_body = tw_Message_target_tag, .target = scope->target},
		    NO_BYTES);
	request_for_each(item, scope->request, event_options)
		outbox_send(&(tw_Message){.which_body = tw_Message_event_options_tag,
					  .event_options = item->message.event_options},
			    NO_BYTES);
}

static bool fork_command(struct session *session, tw_Failure *failure)
{
	const struct request_item *item = REQUEST_FIND(session->scope.request, command);

	if (!CONFIG_COMMANDS || !item)
		return true;
	struct command_settings settings = {
		.marker_path = HAS_FTRACE(&session->readers)
				       ? ftrace_marker_path(session->readers.ftrace)
				       : NULL,
		.heap = session->readers.heap,
		.may_outlive_agent = HAS_FLIGHT(&session->loop)};

	return command_fork(&session->command, item, &settings, failure) &&
	       (!session->scope.is_command || ids_add(&session->scope.pids, session->command.pid));
}

/* Opens all that the request needs, and describes the target. Nothing records yet. */
static bool prepare(struct session *session, const struct request *request, tw_Failure *failure)
{
	struct scope *scope = &session->scope;

	if (!scope_open(scope, request, failure))
		return false;
	choose_sizes(session);
	if (!check_features(session, failure) || !loop_open(&session->loop, failure))
		return false;
	send_preamble(scope);
	if (!readers_open(&session->readers, scope, failure) || !fork_command(session, failure) ||
	    !readers_attach(&session->readers, failure))
		return false;
	if (readers_have_records(&session->readers))
		snapshot_send(scope, HAS_FTRACE(&session->readers));
	return true;
}

/* The target is put back first, since a command may take as long as it likes. */
static void wind_up(struct session *session)
{
	if (HAS_COMMAND(&session->command) && !session->loop.ended_by_trigger)
		command_ask_to_end(&session->command);
	readers_close(&session->readers);
	undo_session();
	if (!HAS_COMMAND(&session->command))
		return;
	if (session->loop.ended_by_trigger)
		command_let_run(&session->command);
	else
		command_await(&session->command);
	/* It may have held the instance's marker file open. */
	undo_abandoned();
}

/* Taken before anything is freed. The mapped perf rings are the kernel's, and are not counted. */
static tw_Finished measure_own_use(const struct session *session)
{
	char status[4096];

	READ_TEXT(AT_FDCWD, "/proc/self/status", status);
	return (tw_Finished){.agent_cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID) -
					       session->loop.started_cpu_time,
			     .agent_peak_memory = (number_after(status, "\nRssAnon:") +
						   number_after(status, "\nVmExe:")) *
						  KIB};
}

static void send_finished(const struct session *session, tw_Finished finished)
{
	finished.time = session->scope.stopped_at;
	finished.command_ended = session->command.ended_by_itself;
	finished.exit_status = session->command.exit_status;
	finished.command_user_time = session->command.user_time;
	finished.command_system_time = session->command.system_time;
	/* Metadata would overtake the command's last output. */
	outbox_flush();
	outbox_send(&(tw_Message){.which_body = tw_Message_finished_tag, .finished = finished},
		    NO_BYTES);
	outbox_flush();
}

bool session_run(const struct request *request, tw_Failure *failure)
{
	struct session session = {.loop = {.scope = &session.scope,
					   .readers = &session.readers,
					   .command = &session.command}};
	tw_Finished finished = {0};

	*failure = (tw_Failure){0};
	undo_abandoned();
	bool prepared = prepare(&session, request, failure);

	if (prepared) {
		loop_run(&session.loop);
		finished = measure_own_use(&session);
	}
	wind_up(&session);
	if (prepared)
		send_finished(&session, finished);
	loop_close(&session.loop);
	scope_close(&session.scope);
	bool delivered = hosts_end_session(prepared ? NULL : failure);

	/* Last, so that a process that this leaves behind inherits none of the session's memory. */
	if (HAS_COMMAND(&session.command))
		streams_close(&session.command.streams);
	if (prepared && !delivered)
		return refuse(failure, tw_Failure_Kind_NO_SESSION, "");
	return prepared;
}
