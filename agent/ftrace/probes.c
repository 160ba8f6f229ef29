#include "agent/ftrace/probes.h"

#include "agent/ftrace/taps.h"
#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/system/undo.h"
#include "config.h"

/* Probes are global, so their systems are named PROBE_PREFIX, the session's tag, '_', the system.
 */
#define PROBE_PREFIX "tracewire_"

/* Takes the kernel's complaint from its error log, which stays empty if it was. */
static void take_complaint(int tracefs, bool was_empty, tw_Failure *failure)
{
	AUTO(lines_close) struct lines log;

	lines_open(&log, tracefs, "error_log");
	for (const char *line; (line = lines_next(&log));) {
		const char *complaint = strstr(line, "error: ");

		if (line[0] == '[' && complaint)
			COPY_TEXT(failure->detail, complaint + strlen("error: "));
	}
	if (was_empty)
		write_text(tracefs, "error_log", "");
}

static bool define(struct instances *instances, const tw_AddProbe *probe, tw_Failure *failure)
{
	const char *file = probe->user ? "uprobe_events" : "kprobe_events";
	const char *name =
		FORMAT(PROBE_PREFIX "%s_%s/%s", instances->tag, probe->system, probe->name);
	char line[sizeof(probe->location) + 512];
	bool log_was_empty = text_is(instances->tracefs, "error_log", "");

	if (!file_exists(instances->tracefs, file))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, file);
	/* By default the kernel follows ten calls at a time, and sleeping tasks soon hold them all.
	 */
	const char *kind = !probe->on_return ? "p" : probe->user ? "r" : "r4096";

	/* There are many taps, and each call that one could follow takes memory. */
	if (CONFIG_SYSCALLS && probe->tap && probe->on_return)
		kind = "r512";
	format_into(line, sizeof(line), "%s:%s %s", kind, name, probe->location);
	/* A second line would define something that the log does not know of. */
	errno = EINVAL;
	if (strchr(line, '\n'))
		return refuse(failure, tw_Failure_Kind_BAD_PROBE, probe->name);
	if (!undo_note(UNDO_APPEND, file, FORMAT("-:%s", name), failure))
		return false;
	if (append_text(instances->tracefs, file, line))
		return true;
	refuse(failure, tw_Failure_Kind_BAD_PROBE, probe->location);
	take_complaint(instances->tracefs, log_was_empty, failure);
	return false;
}

/* `defined` gathers the bits of the taps that the kernel has taken. */
static bool define_tap(struct instances *instances, const tw_AddProbe *tap, uint32_t *defined,
		       tw_Failure *failure)
{
	const char *id = FORMAT("events/" PROBE_PREFIX "%s_%s/%s/id", instances->tag, tap->system,
				tap->name);

	if (*defined & tap->unless)
		return true;
	if (!define(instances, tap, failure)) {
		bool is_unknown = failure->kind == tw_Failure_Kind_BAD_PROBE;

		if (is_unknown)
			*failure = (tw_Failure){0};
		return is_unknown;
	}
	*defined |= tap->tap;
	return taps_add(tap, read_number(instances->tracefs, id, 0)) ||
	       refuse(failure, tw_Failure_Kind_BAD_PROBE, tap->name);
}

bool probes_define(struct instances *instances, tw_Failure *failure)
{
	uint32_t taps = 0;

	if (CONFIG_SYSCALLS)
		taps_forget();
	request_for_each(item, instances->scope->request, add_probe) {
		const tw_AddProbe *probe = &item->message.add_probe;

		if (!(CONFIG_SYSCALLS && probe->tap ? define_tap(instances, probe, &taps, failure)
						    : define(instances, probe, failure)))
			return false;
	}
	return true;
}

void probes_identify_counters(const struct instances *instances, struct perf *perf)
{
	size_t index = 0;

	request_for_each(item, instances->scope->request, add_counter) {
		const char *probe = item->message.add_counter.probe;
		const char *path = FORMAT("events/" PROBE_PREFIX "%s_%s/id", instances->tag, probe);

		if (probe[0])
			perf_set_counter_config(perf, index,
						read_number(instances->tracefs, path, 0));
		index++;
	}
}

const char *probes_public_system(const struct instances *instances, const char *system)
{
	if (!starts_with(system, PROBE_PREFIX))
		return system;
	const char *own = FORMAT(PROBE_PREFIX "%s_", instances->tag);

	return starts_with(system, own) ? system + strlen(own) : NULL;
}

/* The two files list the probes in one order, and only the first says whose each is. */
void probes_send_misses(const struct instances *instances)
{
	AUTO(lines_close) struct lines definitions, counts;
	const char *definition, *count;

	lines_open(&definitions, instances->tracefs, "kprobe_events");
	lines_open(&counts, instances->tracefs, "kprobe_profile");
	while ((definition = lines_next(&definitions)) && (count = lines_next(&counts))) {
		uint64_t missed = number_after(strrchr(count, ' ') ?: "", " ");

		/* Before Linux 5.14 each word that a tap cannot read counts as a miss. */
		if (CONFIG_SYSCALLS && strstr(definition, "_raw_syscalls/"))
			continue;
		if (missed && strstr(definition, instances->tag))
			outbox_loss((tw_Loss){.cause = tw_Loss_Cause_FTRACE_DROPPED,
					      .time = instances->scope->stopped_at,
					      .cpu = -1,
					      .count = missed});
	}
}
