#include "agent/session/session.h"

#include "agent/link/hosts.h"
#include "agent/link/outbox.h"
#include "agent/session/state.h"
#include "agent/system/files.h"
#include "agent/system/undo.h"

static void restore_target(struct session *session)
{
	if (HAS_PERF(session)) {
		perf_free(TAKE(session->perf));
		hotplug_close(&session->hotplug);
	}
	if (HAS_FTRACE(session))
		ftrace_free(TAKE(session->ftrace));
	undo_session();
}

/* The target is put back first, since a command may take as long as it likes. */
static void wind_up(struct session *session)
{
	if (HAS_COMMAND(session) && !session->ended_by_trigger)
		command_ask_to_end(&session->command);
	restore_target(session);
	if (!HAS_COMMAND(session))
		return;
	if (session->ended_by_trigger)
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
	return (tw_Finished){
		.agent_cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID) - session->started_cpu_time,
		.agent_peak_memory =
			(number_after(status, "\nRssAnon:") + number_after(status, "\nVmExe:")) *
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
	struct session session = {0};
	tw_Finished finished = {0};

	*failure = (tw_Failure){0};
	undo_abandoned();
	bool prepared = session_prepare(&session, request, failure);

	if (prepared) {
		session_record(&session);
		finished = measure_own_use(&session);
	}
	wind_up(&session);
	if (prepared)
		send_finished(&session, finished);
	outbox_close();
	free(session.watched);
	scope_close(&session.scope);
	bool delivered = hosts_end_session(prepared ? NULL : failure);

	/* Last, so that a process that this leaves behind inherits none of the session's memory. */
	if (HAS_COMMAND(&session))
		streams_close(&session.command.streams);
	if (prepared && !delivered)
		return refuse(failure, tw_Failure_Kind_NO_SESSION, "");
	return prepared;
}
