#include "agent/ftrace/noise.h"

#include "agent/ftrace/events.h"
#include "agent/ftrace/top_level.h"
#include "agent/system/files.h"
#include "agent/system/undo.h"

#define WORKLOAD "OSNOISE_WORKLOAD"

static const char *const names[] = {[tw_SetTracer_Noise_TIMERLAT] = "timerlat",
				    [tw_SetTracer_Noise_OSNOISE] = "osnoise",
				    [tw_SetTracer_Noise_HWLAT] = "hwlat"};

static bool has_word(int tracefs, const char *file, const char *word)
{
	char text[400];

	READ_TEXT(tracefs, file, text);
	return strstr(text, word);
}

/* Ours would change its settings, and each would measure the other. */
static bool refuse_second_tracer(int tracefs, tw_Failure *failure)
{
	AUTO(directory_close) DIR *folder = directory_open(tracefs, "instances");

	for (const char *instance = ".."; instance; instance = directory_next(folder)) {
		for (size_t i = 1; i < ARRAY_SIZE(names); i++) {
			if (!has_word(tracefs, FORMAT("instances/%s/current_tracer", instance),
				      names[i]))
				continue;
			errno = EBUSY;
			return refuse(failure, tw_Failure_Kind_IN_USE, names[i]);
		}
	}
	return true;
}

static bool apply_line(int tracefs, char *value, tw_Failure *failure)
{
	const char *file = strsep(&value, " ");
	bool is_ours = starts_with(file, "osnoise/") || starts_with(file, "hwlat_detector/") ||
		       strcmp(file, "tracing_thresh") == 0;

	errno = EINVAL;
	if (!value || !is_ours || strchr(file, '.'))
		return !file[0] || refuse(failure, tw_Failure_Kind_TRACEFS_FILE, file);
	return undo_set(tracefs, file, value, failure);
}

/* rtla turns the kernel's measuring threads off, and leaves them so if it is killed. */
static bool ask_for_threads(int tracefs, tw_Failure *failure)
{
	return !has_word(tracefs, "osnoise/options", "NO_" WORKLOAD) ||
	       (undo_note(UNDO_WRITE, "osnoise/options", "NO_" WORKLOAD, failure) &&
		(write_text(tracefs, "osnoise/options", WORKLOAD) ||
		 refuse(failure, tw_Failure_Kind_TRACEFS_FILE, "osnoise/options")));
}

bool noise_tracer_start(struct instances *instances, const struct request_item *item,
			tw_Failure *failure)
{
	size_t kind = item->message.set_tracer.noise;
	const char *name = kind < ARRAY_SIZE(names) ? names[kind] : "such";
	AUTO_FREE char *lines = strdup((const char *)item->data.data);
	int tracefs = instances->tracefs;

	if (!lines)
		return refuse(failure, tw_Failure_Kind_OTHER, "memory");
	if (!has_word(tracefs, "available_tracers", name))
		return refuse(failure, tw_Failure_Kind_NO_TRACER, name);
	if (!refuse_second_tracer(tracefs, failure) ||
	    !top_level_claim_setting(instances, "tracing_thresh", failure) ||
	    !ask_for_threads(tracefs, failure))
		return false;
	for (char *rest = lines; rest;) {
		if (!apply_line(tracefs, strsep(&rest, "\n"), failure))
			return false;
	}
	const struct buffer *buffer = instance_for(instances, FOR_SCOPE, failure);

	events_send_formats(instances, "ftrace");
	return buffer && instance_set(instances, buffer, "current_tracer", name, failure);
}
