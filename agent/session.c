#include "agent/session.h"

#include <sys/resource.h>

#include "agent/command.h"
#include "agent/ftrace/ftrace.h"
#include "agent/link/flight.h"
#include "agent/link/hosts.h"
#include "agent/link/outbox.h"
#include "agent/perf/perf.h"
#include "agent/system/files.h"
#include "agent/system/signals.h"
#include "agent/system/undo.h"
#include "agent/target/describe.h"
#include "agent/target/images.h"
#include "agent/target/kernel_files.h"
#include "config.h"

#define ROUND_INTERVAL (40 * MILLISECOND)
#define IDLE_MARK_INTERVAL (400 * MILLISECOND)
/* An event is stamped before it can be read, and a virtual CPU may be paused in between. */
#define MARK_DELAY (100 * MILLISECOND)
#define DELIVERY_TIME (2 * SECOND)

struct session {
	struct scope scope;
	struct ftrace *ftrace;
	struct perf *perf;
	struct command command;
	struct pollfd *watched;
	size_t backlog_size, flight_size;
	uint32_t modules_hash;
	uint64_t started_at, started_cpu_time;
	uint64_t next_round, next_read, last_mark;
	uint64_t fired_at;
	uint32_t windows;
};

/* These let the compiler drop what was not configured. */
#define HAS_FTRACE(session) (CONFIG_FTRACE && (session)->ftrace)
#define HAS_PERF(session) (CONFIG_PERF && (session)->perf)
#define HAS_COMMAND(session) (CONFIG_COMMANDS && (session)->command.pid)
#define HAS_FLIGHT(session) (CONFIG_FLIGHT_RECORDER && (session)->flight_size)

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

static bool choose_cpus(struct scope *scope, tw_Failure *failure)
{
	cpuset_parse(&scope->possible, scope->target.possible_cpus);
	cpuset_parse(&scope->online, scope->target.online_cpus);
	scope->cpus = scope->possible;
	if (!scope->start->cpus[0])
		return true;
	int asked =
		cpuset_parse(&scope->cpus, scope->start->cpus) ? cpuset_count(&scope->cpus) : -1;

	cpuset_intersect(&scope->cpus, &scope->possible);
	errno = EINVAL;
	return asked == cpuset_count(&scope->cpus) ||
	       refuse(failure, tw_Failure_Kind_BAD_CPUS, scope->start->cpus);
}

static bool choose_processes(struct scope *scope, tw_Failure *failure)
{
	struct cursor pids = cursor_over(scope->request->start->data, LITTLE_ENDIAN_ORDER);
	bool has_command = REQUEST_FIND(scope->request, command);

	while (cursor_left(&pids)) {
		int asked = (int)cursor_u32(&pids), pid = process_of(asked);

		errno = ESRCH;
		if (!process_is_running(pid) ||
		    (!ids_has(&scope->pids, pid) && !ids_add(&scope->pids, pid)))
			return refuse(failure, tw_Failure_Kind_NO_PROCESS, FORMAT("%d", asked));
	}
	scope->system_wide = scope->start->system_wide || (!scope->pids.count && !has_command);
	scope->is_command = !scope->system_wide && !scope->pids.count;
	if (!scope->start->trace_agent) {
		ids_add(&scope->excluded, getpid());
		if (scope->start->exclude_pid)
			ids_add(&scope->excluded, (int)scope->start->exclude_pid);
	}
	return true;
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

static void stop(struct session *session)
{
	if (session->scope.stopped_at)
		return;
	if (HAS_FTRACE(session))
		ftrace_stop(session->ftrace);
	if (HAS_PERF(session))
		perf_stop(session->perf);
	session->scope.stopped_at = clock_now();
}

static bool is_over(struct session *session)
{
	const tw_Start *start = session->scope.start;

	return hosts_orders()->stop || signals_exiting() || hosts_abandoned() ||
	       (HAS_COMMAND(session) && session->command.ended) ||
	       (start->duration && clock_now() - session->started_at >= start->duration);
}

/* What cannot wait, even for a link that has stalled. */
static void attend(struct session *session, bool stalled)
{
	if (!session->started_at)
		return;
	if (HAS_COMMAND(session))
		command_attend(&session->command, stalled);
	if (is_over(session))
		stop(session);
	else if (HAS_COMMAND(session) &&
		 (!session->scope.start->hold_command || hosts_orders()->release_command))
		command_release(&session->command);
}

static void attend_while_stalled(void *session)
{
	attend(session, true);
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
					   session->scope.start->keep_time, attend_while_stalled,
					   session};

	return outbox_open(&settings) || refuse(failure, tw_Failure_Kind_OTHER, "the backlog");
}

static bool fork_command(struct session *session, tw_Failure *failure)
{
	const struct request_item *item = REQUEST_FIND(session->scope.request, command);

	if (!CONFIG_COMMANDS || !item)
		return true;
	return command_fork(&session->command, item,
			    HAS_FTRACE(session) ? ftrace_marker_path(session->ftrace) : NULL,
			    failure) &&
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

static void follow_modules(struct session *session)
{
	if (session->modules_hash != kernel_modules_hash())
		send_kernel_symbols(session);
}

static bool has_records(const struct session *session)
{
	return HAS_FTRACE(session) || (HAS_PERF(session) && perf_has_samples(session->perf));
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
	return HOSTS_WATCHED + COMMAND_WATCHED +
	       (size_t)cpuset_count(&session->scope.possible) *
		       (FTRACE_BUFFERS_MAX + PERF_RINGS_PER_CPU);
}

static bool prepare(struct session *session, tw_Failure *failure)
{
	struct scope *scope = &session->scope;

	describe_target(&scope->target);
	if (!choose_cpus(scope, failure) || !choose_processes(scope, failure))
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
	if (has_records(session))
		send_snapshot(session);
	return true;
}

static void begin(struct session *session)
{
	const struct scope *scope = &session->scope;

	/* Whatever is left to compress and send is done with before it can disturb the trace. */
	outbox_flush();
	hosts_begin_session(scope->id, scope->start->reconnect_seconds * SECOND);
	session->started_cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t now = clock_now();

	outbox_send(MESSAGE(started, .time = now, .wall_time = clock_read(CLOCK_REALTIME),
			    .session = scope->id, .command_pid = (uint32_t)session->command.pid,
			    .buffer_size = scope->buffer_size,
			    .backlog_size = HAS_FLIGHT(session) ? session->flight_size
								: session->backlog_size),
		    NO_BYTES);
	if (HAS_FTRACE(session))
		ftrace_start(session->ftrace);
	if (HAS_PERF(session))
		perf_start(session->perf);
	session->started_at = session->last_mark = now;
	session->next_round = now + ROUND_INTERVAL;
	session->next_read =
		scope->start->read_interval ? now + scope->start->read_interval : UINT64_MAX;
	outbox_flush();
}

/* Reads every buffer, through `now` at least. */
static void collect(struct session *session, uint64_t now)
{
	if (HAS_PERF(session))
		perf_collect(session->perf);
	if (HAS_FTRACE(session))
		ftrace_collect(session->ftrace, now);
}

static void follow_cpus(struct session *session, uint64_t now)
{
	struct scope *scope = &session->scope;
	struct cpuset before = scope->online;

	describe_online_cpus(&scope->online);
	if (memcmp(&before, &scope->online, sizeof(before)) == 0)
		return;
	tw_Message *message = MESSAGE(cpu_state, .time = now);

	cpuset_format(&scope->online, message->cpu_state.online_cpus,
		      sizeof(message->cpu_state.online_cpus));
	outbox_send(message, NO_BYTES);
	cpuset_for_each(cpu, &scope->online) {
		if (cpuset_has(&before, cpu))
			continue;
		if (HAS_FTRACE(session))
			ftrace_add_cpu(session->ftrace, cpu);
		if (HAS_PERF(session) && !scope->stopped_at)
			perf_add_cpu(session->perf, cpu);
	}
}

static void run_flight_recorder(struct session *session, uint64_t now)
{
	const tw_Start *start = session->scope.start;
	bool ordered = signals_take_fire() || hosts_orders()->fire;

	hosts_orders()->fire = false;
	if (!session->fired_at) {
		if (!ordered && !(HAS_FTRACE(session) && ftrace_triggered(session->ftrace)))
			return;
		session->fired_at = clock_now();
		flight_hold();
		outbox_notice(tw_Notice_Kind_FIRED, 0, 0, "");
		outbox_flush();
	} else if (now >= session->fired_at + start->keep_after) {
		/* The last window goes with the end of the session. */
		if (++session->windows >= start->trigger_count) {
			stop(session);
			return;
		}
		if (HAS_FTRACE(session)) {
			ftrace_rearm(session->ftrace);
			ftrace_send_names(session->ftrace);
		}
		outbox_send_window(session->fired_at, now);
		session->fired_at = 0;
	}
}

static bool attached_have_ended(const struct session *session)
{
	const struct scope *scope = &session->scope;

	for (size_t i = 0; i < scope->pids.count; i++) {
		if (scope->is_command || process_is_running(scope->pids.items[i]))
			return false;
	}
	return scope->pids.count;
}

static void run_round(struct session *session, uint64_t now)
{
	follow_cpus(session, now);
	collect(session, now);
	/* A live graph shows a module's functions as soon as it is loaded. */
	if (REQUEST_FIND(session->scope.request, set_tracer))
		follow_modules(session);
	if (outbox_last_data() + MARK_DELAY + ROUND_INTERVAL >= session->last_mark ||
	    now - session->last_mark >= IDLE_MARK_INTERVAL) {
		outbox_mark(now - MARK_DELAY);
		session->last_mark = now;
	}
	outbox_flush();
	if (HAS_FLIGHT(session))
		run_flight_recorder(session, now);
	if (attached_have_ended(session))
		stop(session);
	session->next_round = now + ROUND_INTERVAL;
}

/* Sleeps until a buffer is filling, a host speaks or something is due, and reads what woke it. */
static void wait_for_work(struct session *session)
{
	const tw_Start *start = session->scope.start;
	uint64_t now = clock_now(), due = MIN(session->next_round, session->next_read);
	struct pollfd *command = session->watched + HOSTS_WATCHED, *perf = command, *ftrace, *end;

	if (start->duration)
		due = MIN(due, session->started_at + start->duration);
	if (HAS_COMMAND(session)) {
		command_watch(&session->command, command);
		perf += COMMAND_WATCHED;
	}
	ftrace = perf + (HAS_PERF(session) ? perf_watch(session->perf, perf, &due) : 0);
	end = ftrace + (HAS_FTRACE(session) ? ftrace_watch(session->ftrace, ftrace, &due) : 0);
	hosts_wait(session->watched, (size_t)(end - session->watched), due > now ? due - now : 0);
	if (HAS_PERF(session))
		perf_collect_woken(session->perf, perf);
	if (HAS_FTRACE(session))
		ftrace_collect_woken(session->ftrace, ftrace);
}

static void record(struct session *session)
{
	if (session->scope.start->extract)
		stop(session);
	for (attend(session, false); !session->scope.stopped_at; attend(session, false)) {
		uint64_t now = clock_now();

		if (HAS_COMMAND(session))
			command_send_output(&session->command);
		if (now >= session->next_read) {
			if (HAS_PERF(session))
				perf_read_counters(session->perf, now);
			session->next_read =
				MAX(session->next_read + session->scope.start->read_interval, now);
			session->next_round = now;
		}
		if (now >= session->next_round)
			run_round(session, now);
		if (!session->scope.stopped_at)
			wait_for_work(session);
	}
}

static void send_the_rest(struct session *session)
{
	uint64_t end = session->scope.stopped_at;

	follow_cpus(session, end);
	collect(session, UINT64_MAX);
	if (HAS_PERF(session))
		perf_finish(session->perf);
	if (HAS_FTRACE(session))
		ftrace_finish(session->ftrace);
	if (has_records(session))
		follow_modules(session);
	if (CONFIG_PERF && session->scope.start->maps)
		images_send_jit_maps();
	outbox_want_key();
	outbox_mark(clock_now());
	if (HAS_FLIGHT(session))
		outbox_send_window(session->fired_at ? session->fired_at : end, end);
	/* Turning a tracer off can take seconds, or hang the board: the data goes first. */
	outbox_notice(tw_Notice_Kind_RESTORING, 0, 0, "");
	outbox_flush();
	hosts_deliver(clock_now() + DELIVERY_TIME);
}

static void restore_target(struct session *session)
{
	if (HAS_COMMAND(session))
		command_finish(&session->command, hosts_orders()->stop_signal);
	if (HAS_PERF(session))
		perf_free(TAKE(session->perf));
	if (HAS_FTRACE(session))
		ftrace_free(TAKE(session->ftrace));
	undo_session();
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
	struct session session = {
		.scope = {.request = request, .start = &request->start->message.start}};
	tw_Finished finished = {0};

	/* Unique, not secret, and with no wait for the random pool early in a boot. */
	session.scope.id =
		clock_read(CLOCK_REALTIME) ^ clock_now() << 32 ^ (uint64_t)getpid() << 12;
	*failure = (tw_Failure){0};
	undo_abandoned();
	bool prepared = prepare(&session, failure);

	if (prepared) {
		begin(&session);
		record(&session);
		send_the_rest(&session);
		finished = measure_own_use(&session);
	}
	restore_target(&session);
	if (prepared)
		send_finished(&session, finished);
	outbox_close();
	free(session.watched);
	ids_free(&session.scope.pids);
	ids_free(&session.scope.excluded);
	if (!hosts_end_session(prepared ? NULL : failure) && prepared)
		return refuse(failure, tw_Failure_Kind_NO_SESSION, "");
	return prepared;
}
