#include "agent/link/hosts.h"
#include "agent/link/outbox.h"
#include "agent/session/state.h"
#include "agent/system/files.h"
#include "agent/target/images.h"
#include "agent/target/kernel_files.h"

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

	scope->buffer_size = sized(start->buffer_size, memory / 64 / cpus, 256 * KIB, 8 * MIB);
	session->backlog_size =
		MAX(sized(start->backlog_size, memory / 32, MIB, 64 * MIB), 256 * KIB);
	if (start->keep_time || start->keep_size) {
		size_t size = sized(start->keep_size ? start->keep_size : start->backlog_size,
				    memory / 8, 4 * MIB, 256 * MIB);

		session->flight_size = MAX(size, 512 * KIB);
		session->backlog_size = MIN(session->backlog_size, 2 * MIB);
	}
}

static bool wants_ftrace(const struct scope *scope)
{
	return REQUEST_FIND(scope->request, add_tracepoint) ||
	       REQUEST_FIND(scope->request, set_tracer) || scope->start->extract;
}

static bool check_features(const struct session *session, tw_Failure *failure)
{
	const struct request *request = session->scope.request;
	const struct request_item *command = REQUEST_FIND(request, command);

	if (!CONFIG_FTRACE && wants_ftrace(&session->scope))
		return refuse_not_built_in(failure, "FTRACE");
	if (!CONFIG_PERF && REQUEST_FIND(request, add_counter))
		return refuse_not_built_in(failure, "PERF");
	if (!CONFIG_FLIGHT_RECORDER && session->flight_size)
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

static bool open_outbox(struct session *session, tw_Failure *failure)
{
	struct outbox_settings settings = {session->backlog_size, session->flight_size,
					   session->scope.start->keep_time, session_attend,
					   session};

	return outbox_open(&settings) || refuse(failure, tw_Failure_Kind_OTHER, "the backlog");
}

static bool fork_command(struct session *session, tw_Failure *failure)
{
	const struct request_item *item = REQUEST_FIND(session->scope.request, command);

	if (!CONFIG_COMMANDS || !item)
		return true;
	struct command_settings settings = {
		.marker_path = HAS_FTRACE(session) ? ftrace_marker_path(session->ftrace) : NULL,
		.may_outlive_agent = HAS_FLIGHT(session)};

	return command_fork(&session->command, item, &settings, failure) &&
	       (!session->scope.is_command || ids_add(&session->scope.pids, session->command.pid));
}

static bool open_readers(struct session *session, tw_Failure *failure)
{
	struct scope *scope = &session->scope;

	if (CONFIG_PERF && !scope->start->extract && !(session->perf = perf_new(scope)))
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	if (CONFIG_FTRACE && wants_ftrace(scope) &&
	    !ftrace_open(&session->ftrace, scope, session->perf, failure))
		return false;
	/* Only system-wide events end with their CPU. With ftrace, those give task names. */
	if (HAS_PERF(session) && (scope->system_wide || HAS_FTRACE(session)) &&
	    !hotplug_open(&session->hotplug, scope))
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	return fork_command(session, failure) &&
	       (!HAS_PERF(session) || perf_open(session->perf, HAS_FTRACE(session), failure)) &&
	       (!HAS_FTRACE(session) || ftrace_attach(session->ftrace, failure));
}

static void send_kernel_symbols(struct session *session)
{
	session->modules_hash = kernel_modules_hash();
	kernel_modules_send(session->scope.start->maps ||
			    REQUEST_FIND(session->scope.request, set_tracer));
	if (session->scope.start->kallsyms)
		kernel_file_send(KERNEL_FILE(KALLSYMS), AT_FDCWD, "/proc/kallsyms");
}

void session_follow_modules(struct session *session)
{
	if (session->modules_hash != kernel_modules_hash())
		send_kernel_symbols(session);
}

/* Changes are already being tracked, so nothing falls between this and the first record. */
static void send_snapshot(struct session *session)
{
	const struct scope *scope = &session->scope;
	const struct ids *traced = scope->system_wide ? NULL : &scope->pids;

	send_kernel_symbols(session);
	/* An old buffer's pids may be other tasks' by now. */
	if (scope->start->extract)
		return;
	processes_send_names(HAS_FTRACE(session) ? NULL : traced);
	if (CONFIG_PERF && scope->start->maps) {
		images_begin();
		if (!scope->is_command)
			processes_send_maps(traced);
	}
}

static size_t watched_limit(const struct session *session)
{
	return HOSTS_WATCHED + 1 /* the wall clock */ + STREAM_COUNT +
	       (size_t)cpuset_count(&session->scope.possible) *
		       (FTRACE_BUFFERS_MAX + PERF_RINGS_PER_CPU);
}

bool session_prepare(struct session *session, const struct request *request, tw_Failure *failure)
{
	struct scope *scope = &session->scope;

	if (!scope_open(scope, request, failure))
		return false;
	choose_sizes(session);
	if (!check_features(session, failure) || !open_outbox(session, failure))
		return false;
	session->watched = calloc(watched_limit(session), sizeof(*session->watched));
	if (!session->watched)
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	send_preamble(scope);
	if (!open_readers(session, failure))
		return false;
	if (session_has_records(session))
		send_snapshot(session);
	return true;
}
