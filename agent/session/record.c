#include "agent/link/flight.h"
#include "agent/link/hosts.h"
#include "agent/link/outbox.h"
#include "agent/session/state.h"
#include "agent/system/signals.h"
#include "agent/target/describe.h"
#include "agent/target/jit.h"
#include "agent/target/thread_states.h"

#define ROUND_INTERVAL (40 * MILLISECOND)
#define IDLE_MARK_INTERVAL (400 * MILLISECOND)
/* An event is stamped before it can be read, and a virtual CPU may be paused in between. */
#define MARK_DELAY (100 * MILLISECOND)
#define DELIVERY_TIME (2 * SECOND)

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
void session_attend(void *context)
{
	struct session *session = context;

	if (!session->started_at)
		return;
	if (HAS_COMMAND(session) && signals_take_child())
		command_reap(&session->command);
	if (is_over(session))
		stop(session);
	else if (HAS_COMMAND(session) &&
		 (!session->scope.start->hold_command || hosts_orders()->release_command))
		command_release(&session->command);
}

static void begin(struct session *session)
{
	const struct scope *scope = &session->scope;

	/* Whatever is left to compress and send is done with before it can disturb the trace. */
	outbox_flush();
	hosts_begin_session(scope->id, scope->start->reconnect_seconds * SECOND);
	session->started_cpu_time = clock_read(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t now = clock_now(), wall_time = clock_read(CLOCK_REALTIME);

	wall_clock_open(&session->wall_clock, now, wall_time);
	outbox_send(MESSAGE(started, .time = now, .wall_time = wall_time, .session = scope->id,
			    .command_pid = (uint32_t)session->command.pid,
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

/* While events are recorded, since only they show that a thread has not moved since. */
static void describe_threads(struct session *session)
{
	enum {
		THREADS_BETWEEN_READS = 32
	};
	const struct scope *scope = &session->scope;

	if (!CONFIG_THREAD_STATES || !scope->start->thread_states || !HAS_FTRACE(session))
		return;
	AUTO(ids_free) struct ids threads = {0};

	hosts_orders()->describe_threads = false;
	thread_states_list(scope, session->started_at, &threads);
	for (size_t i = 0; i < threads.count && !scope->stopped_at; i++) {
		thread_state_send(scope, threads.items[i]);
		if ((i + 1) % THREADS_BETWEEN_READS == 0)
			collect(session, clock_now());
	}
}

static void follow_cpus(struct session *session, uint64_t now)
{
	struct scope *scope = &session->scope;
	const struct cpuset before = scope->online;
	struct cpuset stayed = before;

	if (CONFIG_PERF)
		hotplug_remove_departed(&session->hotplug, &stayed);
	describe_online_cpus(&scope->online);
	if (memcmp(&before, &scope->online, sizeof(before)) == 0 &&
	    memcmp(&before, &stayed, sizeof(before)) == 0)
		return;
	tw_Message *message = MESSAGE(cpu_state, .time = now);

	cpuset_format(&scope->online, message->cpu_state.online_cpus,
		      sizeof(message->cpu_state.online_cpus));
	outbox_send(message, NO_BYTES);
	cpuset_for_each(cpu, &scope->online) {
		if (cpuset_has(&stayed, cpu))
			continue;
		if (HAS_FTRACE(session))
			ftrace_add_cpu(session->ftrace, cpu);
		if (HAS_PERF(session) && !scope->stopped_at) {
			hotplug_watch(&session->hotplug, cpu);
			perf_add_cpu(session->perf, cpu);
		}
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
		describe_threads(session);
	} else if (now >= session->fired_at + start->keep_after) {
		/* The last window goes with the end of the session. */
		if (++session->windows >= start->trigger_count) {
			session->ended_by_trigger = true;
			stop(session);
			return;
		}
		if (HAS_FTRACE(session)) {
			ftrace_rearm(session->ftrace);
			ftrace_send_names(session->ftrace);
		}
		outbox_send_window(session->started_at, session->fired_at, now);
		session->fired_at = 0;
	}
}

static void run_round(struct session *session, uint64_t now)
{
	follow_cpus(session, now);
	wall_clock_follow(&session->wall_clock);
	collect(session, now);
	if (CONFIG_PERF && session->scope.start->maps)
		jit_send_maps();
	/* A live graph shows a module's functions as soon as it is loaded. */
	if (REQUEST_FIND(session->scope.request, set_tracer))
		session_follow_modules(session);
	if (outbox_last_data() + MARK_DELAY + ROUND_INTERVAL >= session->last_mark ||
	    now - session->last_mark >= IDLE_MARK_INTERVAL) {
		outbox_mark(now - MARK_DELAY);
		session->last_mark = now;
	}
	outbox_flush();
	if (HAS_FLIGHT(session))
		run_flight_recorder(session, now);
	if (scope_has_ended(&session->scope))
		stop(session);
	session->next_round = now + ROUND_INTERVAL;
}

/* Sleeps until a buffer is filling, a host speaks or something is due, and reads what woke it. */
static void wait_for_work(struct session *session)
{
	const tw_Start *start = session->scope.start;
	uint64_t now = clock_now(), due = MIN(session->next_round, session->next_read);
	struct pollfd *clock = session->watched + HOSTS_WATCHED, *command = clock + 1;
	struct pollfd *perf = command, *ftrace, *end;

	*clock = (struct pollfd){session->wall_clock.fd, POLLIN, 0};
	if (start->duration)
		due = MIN(due, session->started_at + start->duration);
	if (HAS_COMMAND(session)) {
		streams_watch(&session->command.streams, command);
		perf += STREAM_COUNT;
	}
	ftrace = perf + (HAS_PERF(session) ? perf_watch(session->perf, perf, &due) : 0);
	end = ftrace + (HAS_FTRACE(session) ? ftrace_watch(session->ftrace, ftrace, &due) : 0);
	hosts_wait(session->watched, (size_t)(end - session->watched), due > now ? due - now : 0);
	if (clock->revents)
		wall_clock_follow(&session->wall_clock);
	if (HAS_PERF(session))
		perf_collect_woken(session->perf, perf);
	if (HAS_FTRACE(session))
		ftrace_collect_woken(session->ftrace, ftrace);
}

static void attend_between_reads(struct session *session)
{
	/* A window that no trigger ends needs its threads described too. */
	if (HAS_FLIGHT(session) && !session->fired_at && is_over(session))
		describe_threads(session);
	session_attend(session);
}

static void run_until_stopped(struct session *session)
{
	if (session->scope.start->extract)
		stop(session);
	for (attend_between_reads(session); !session->scope.stopped_at;
	     attend_between_reads(session)) {
		uint64_t now = clock_now();

		if (HAS_COMMAND(session))
			streams_relay(&session->command.streams);
		if (now >= session->next_read) {
			if (HAS_PERF(session))
				perf_read_counters(session->perf, now);
			session->next_read =
				MAX(session->next_read + session->scope.start->read_interval, now);
			session->next_round = now;
		}
		if (now >= session->next_round)
			run_round(session, now);
		if (hosts_orders()->describe_threads && !HAS_FLIGHT(session))
			describe_threads(session);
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
	if (session_has_records(session))
		session_follow_modules(session);
	if (CONFIG_PERF && session->scope.start->maps)
		jit_send_maps();
	outbox_want_key();
	outbox_mark(clock_now());
	if (HAS_FLIGHT(session))
		outbox_send_window(session->started_at, session->fired_at ? session->fired_at : end,
				   end);
	/* Turning a tracer off can take seconds, or hang the board: the data goes first. */
	outbox_notice(tw_Notice_Kind_RESTORING, 0, 0, "");
	outbox_flush();
	hosts_deliver(clock_now() + DELIVERY_TIME);
}

void session_record(struct session *session)
{
	begin(session);
	if (!session->scope.is_command && !HAS_FLIGHT(session))
		describe_threads(session);
	run_until_stopped(session);
	wall_clock_close(&session->wall_clock);
	send_the_rest(session);
}
