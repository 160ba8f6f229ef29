#include "agent/ftrace/wakeups.h"

#include <sys/stat.h>

#include "agent/system/files.h"
#include "agent/system/undo.h"
#include "common/late_wakeup.h"

#define WAKING "events/sched/sched_waking/trigger"
#define SWITCH "events/sched/sched_switch/trigger"
/* The bits of prev_state for the states that a wake-up ends. */
#define ASLEEP "207"
#define LOOK_INTERVAL (250 * MILLISECOND)
/* So that a wait which began in the old tables can end there. */
#define OVERLAP SECOND

/* Powers of two. An entry of the three tables takes about 600 bytes. */
enum {
	SMALLEST_TABLE = 4096,
	LARGEST_TABLE = 32768,
	MEMORY_PER_ENTRY = 48 << 10
};

/* These instances record nothing. They keep the session's pid filters away from the tables. */
static const char *path_of(char path[static 128], const struct wakeups *wakeups, int turn,
			   const char *file)
{
	return format_into(path, 128, "instances/tracewire-%s-wakeups%d/%s",
			   wakeups->instances->tag, turn, file);
}
#define PATH_OF(wakeups, turn, file) path_of((char[128]){0}, wakeups, turn, file)

static bool make_instance(const struct wakeups *wakeups, int turn, tw_Failure *failure)
{
	static const char *const settings[][2] = {{"events/enable", "0"},
						  {"options/overwrite", "1"}};
	int tracefs = wakeups->instances->tracefs;
	const char *folder = PATH_OF(wakeups, turn, "");

	/* The kernel lets go of each of these only after the one that follows it here. */
	if (!undo_note(UNDO_REMOVE_INSTANCE, folder, "", failure) ||
	    !undo_note(UNDO_WRITE, PATH_OF(wakeups, turn, WAKING), "", failure) ||
	    !undo_note(UNDO_WRITE, PATH_OF(wakeups, turn, SWITCH), "", failure))
		return false;
	if (mkdirat(tracefs, folder, 0700) != 0)
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "instances");
	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		write_text(tracefs, PATH_OF(wakeups, turn, settings[i][0]), settings[i][1]);
	if (!wakeups->instances->scope->keeps_ftrace_size)
		write_text(tracefs, PATH_OF(wakeups, turn, "buffer_size_kb"), "4");
	return true;
}

static bool add_table(const struct wakeups *wakeups, int turn, const char *file, const char *rest)
{
	return append_text(wakeups->instances->tracefs, PATH_OF(wakeups, turn, file),
			   FORMAT("hist:size=%u:%s", wakeups->table_size, rest));
}

/*
 * Arithmetic on a variable unsets it. The second table does only that: a task may be woken while it
 * still runs, and its return after a later preemption must not count from then.
 */
static bool add_tables(const struct wakeups *wakeups, int turn)
{
	const struct ids *excluded = &wakeups->instances->scope->excluded;
	int agent = excluded->count ? excluded->items[0] : 0;

	return add_table(wakeups, turn, WAKING,
			 FORMAT("keys=pid:woken=common_timestamp:clock=mono_raw if pid!=%d",
				agent)) &&
	       add_table(wakeups, turn, SWITCH,
			 "keys=prev_pid:stale=common_timestamp-$woken:clock=mono_raw"
			 " if !(prev_state&" ASLEEP ")") &&
	       add_table(wakeups, turn, SWITCH,
			 "keys=next_pid:late=common_timestamp-$woken:clock=mono_raw:"
			 "onmatch(sched.sched_waking)." LATE_WAKEUP_NAME
			 "($late,next_pid,next_comm,next_prio)");
}

static void remove_tables(const struct wakeups *wakeups, int turn)
{
	write_text(wakeups->instances->tracefs, PATH_OF(wakeups, turn, SWITCH), "");
	write_text(wakeups->instances->tracefs, PATH_OF(wakeups, turn, WAKING), "");
}

static bool is_wanted(const struct request *request)
{
	request_for_each(item, request, add_tracepoint) {
		if (strcmp(item->message.add_tracepoint.pattern, LATE_WAKEUP_EVENT) == 0)
			return true;
	}
	return false;
}

static bool define_event(int tracefs, tw_Failure *failure)
{
	errno = EBUSY;
	if (file_exists(tracefs, "events/synthetic/" LATE_WAKEUP_NAME))
		return refuse(failure, tw_Failure_Kind_IN_USE, LATE_WAKEUP_EVENT);
	if (!file_exists(tracefs, "events/sched/sched_waking/hist"))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "hist");
	return undo_note(UNDO_APPEND, "synthetic_events", "!" LATE_WAKEUP_NAME, failure) &&
	       (append_text(tracefs, "synthetic_events",
			    LATE_WAKEUP_NAME " u64 latency; pid_t pid; char comm[16]; int prio") ||
		refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "synthetic_events"));
}

static uint64_t newest_pid(void)
{
	char load[128];

	READ_TEXT(AT_FDCWD, "/proc/loadavg", load);
	return number_after(strrchr(load, ' ') ?: "", " ");
}

bool wakeups_measure(struct wakeups *wakeups, const struct instances *instances,
		     tw_Failure *failure)
{
	unsigned size = SMALLEST_TABLE;

	if (!is_wanted(instances->scope->request))
		return true;
	while (size < LARGEST_TABLE && size < instances->scope->target.memory / MEMORY_PER_ENTRY)
		size *= 2;
	*wakeups = (struct wakeups){instances, size, .last_pid = newest_pid()};
	return define_event(instances->tracefs, failure) && make_instance(wakeups, 0, failure) &&
	       make_instance(wakeups, 1, failure) &&
	       (add_tables(wakeups, 0) || refuse(failure, tw_Failure_Kind_TRACEFS_FILE, WAKING));
}

void wakeups_tend(struct wakeups *wakeups, uint64_t now)
{
	if (!wakeups->instances || now < wakeups->next_look)
		return;
	uint64_t pid = newest_pid();

	wakeups->forks += pid >= wakeups->last_pid ? pid - wakeups->last_pid : pid;
	wakeups->last_pid = pid;
	wakeups->next_look = now + LOOK_INTERVAL;
	if (!wakeups->has_old_tables && wakeups->forks < wakeups->table_size / 2)
		return;
	/* If memory is short, the tables at hand stay until the next try. */
	if (wakeups->has_old_tables || !add_tables(wakeups, !wakeups->turn)) {
		remove_tables(wakeups, !wakeups->turn);
		wakeups->has_old_tables = false;
		return;
	}
	wakeups->turn = !wakeups->turn;
	wakeups->forks = 0;
	wakeups->has_old_tables = true;
	wakeups->next_look = clock_now() + OVERLAP;
}
