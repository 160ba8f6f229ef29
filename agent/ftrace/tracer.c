#include "agent/ftrace/tracer.h"

#include "agent/ftrace/events.h"
#include "agent/ftrace/task_filter.h"
#include "agent/ftrace/top_level.h"
#include "agent/system/files.h"
#include "agent/system/undo.h"
#include "config.h"

#define CLOCK_SOURCE "/sys/devices/system/clocksource/clocksource0/current_clocksource"

enum {
	NOT_TRACED = 1 /* among the settings */
};

static const struct setting {
	const char *file;
	bool is_list, graph_only;
} settings[] = {
	{"set_ftrace_filter", true, false}, {"set_ftrace_notrace", true, false},
	{"set_graph_function", true, true}, {"set_graph_notrace", true, true},
	{"max_graph_depth", false, true},   {"tracing_thresh", false, true},
};

static const char *tracer_name(const tw_SetTracer *wanted)
{
	return wanted->graph ? "function_graph" : "function";
}

static bool offers(int dir, const char *name)
{
	char tracers[400];

	READ_TEXT(dir, "available_tracers", tracers);
	return strstr(FORMAT(" %s ", tracers), FORMAT(" %s ", name));
}

/* Before Linux 4.8 only the top level can. */
static bool can_filter_tasks(int dir)
{
	return !CONFIG_OLD_KERNELS || file_exists(dir, "set_ftrace_pid");
}

static struct buffer *choose_buffer(struct tracer *tracer, const char *name, tw_Failure *failure)
{
	if (!offers(tracer->instances->tracefs, name)) {
		errno = ENOENT;
		refuse(failure, tw_Failure_Kind_NO_TRACER, name);
		return NULL;
	}
	struct buffer *instance = instance_for(tracer->instances, FOR_SCOPE, failure);

	return !instance || (offers(instance->dir, name) && can_filter_tasks(instance->dir))
		       ? instance
		       : top_level_claim(tracer->instances, failure);
}

static bool is_global(const struct buffer *buffer, const struct setting *setting)
{
	return buffer->shared || !file_exists(buffer->dir, setting->file);
}

/* Somebody else's global filter would change our graph, as ours would theirs. */
static bool claim_global_settings(struct tracer *tracer, bool graph, tw_Failure *failure)
{
	if (graph && text_is(tracer->instances->tracefs, "current_tracer", "function_graph")) {
		errno = EBUSY;
		return refuse(failure, tw_Failure_Kind_IN_USE, "current_tracer");
	}
	for (const struct setting *setting = settings; setting < settings + ARRAY_SIZE(settings);
	     setting++) {
		if ((graph || !setting->graph_only) && is_global(tracer->traced, setting) &&
		    file_exists(tracer->instances->tracefs, setting->file) &&
		    !top_level_claim_setting(tracer->instances, setting->file, failure))
			return false;
	}
	return true;
}

static bool apply(const struct tracer *tracer, const struct buffer *buffer,
		  const struct setting *setting, const char *value, tw_Failure *failure)
{
	int dir = is_global(buffer, setting) ? tracer->instances->tracefs : buffer->dir;

	if (!file_exists(dir, setting->file))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE, setting->file);
	if (!setting->is_list)
		return write_text(dir, setting->file, value) ||
		       refuse(failure, tw_Failure_Kind_TRACEFS_FILE, setting->file);
	/* Some kernels report a word that matches nothing only if a newline ends it. */
	return append_text(dir, setting->file, FORMAT("%s\n", value)) ||
	       refuse(failure, tw_Failure_Kind_BAD_FUNCTION, value);
}

static bool apply_line(const struct tracer *tracer, bool graph, char *value, tw_Failure *failure)
{
	const char *file = strsep(&value, " ");

	for (const struct setting *setting = settings;
	     value && setting < settings + ARRAY_SIZE(settings); setting++) {
		if (strcmp(file, setting->file) != 0 || (setting->graph_only && !graph))
			continue;
		return apply(tracer, tracer->traced, setting, value, failure) &&
		       (!tracer->call_sites || setting->graph_only ||
			apply(tracer, tracer->call_sites, setting, value, failure));
	}
	errno = EINVAL;
	return !file[0] || refuse(failure, tw_Failure_Kind_TRACEFS_FILE, file);
}

/*
 * Each record is stamped by reading the clock source. Where that function can be traced, the tracer
 * would record its own reads, several for every call. It is no failure if it cannot be.
 */
static void hide_clock_reads(const struct tracer *tracer, const struct buffer *buffer)
{
	static const char *const readers[][2] = {
		{"tsc", NULL},
		{"tod", "read_tod_clock"},
		{"hpet", "read_hpet"},
		{"acpi_pm", "acpi_pm_read*"},
		{"kvm-clock", "kvm_clock_get_cycles pvclock_clocksource_read*"},
		{"xen", "xen_clocksource_* pvclock_clocksource_read*"},
		{"arch_sys_counter", "arch_counter_get_cnt* arch_counter_read"},
		{"riscv_clocksource", "riscv_clocksource_rdtime"},
		{"jiffies", "jiffies_read"},
		{NULL, "*clocksource*read*"},
	};
	size_t i = 0;
	char globs[64];

	/* Older kernels, such as 5.10, let the tracer's own clock be traced too. */
	apply(tracer, buffer, &settings[NOT_TRACED], "ktime_get_raw_fast_ns", &(tw_Failure){0});
	while (readers[i][0] && !text_is(AT_FDCWD, CLOCK_SOURCE, readers[i][0]))
		i++;
	if (!readers[i][1])
		return;
	COPY_TEXT(globs, readers[i][1]);
	for (char *rest = globs; rest;)
		apply(tracer, buffer, &settings[NOT_TRACED], strsep(&rest, " "), &(tw_Failure){0});
}

/* Many kernels share a tracer's options among instances, so even our own are logged. */
static bool set_option(struct tracer *tracer, const struct buffer *buffer, const char *option,
		       bool on, tw_Failure *failure)
{
	const char *path = FORMAT("%soptions/%s", buffer->path, option);

	if (!file_exists(tracer->instances->tracefs, path) ||
	    text_is(tracer->instances->tracefs, path, on ? "1" : "0"))
		return true;
	return undo_set(tracer->instances->tracefs, path, on ? "1" : "0", failure);
}

static bool set_options(struct tracer *tracer, const tw_SetTracer *wanted, tw_Failure *failure)
{
	const struct buffer *buffer = tracer->traced;

	if (!wanted->graph)
		return set_option(tracer, buffer, "func-args", wanted->arguments, failure);
	return set_option(tracer, buffer, "funcgraph-retaddr", !wanted->ignore_retaddr, failure) &&
	       set_option(tracer, buffer, "funcgraph-irqs", true, failure) &&
	       set_option(tracer, buffer, "sleep-time", true, failure) &&
	       set_option(tracer, buffer, "funcgraph-args", wanted->arguments, failure);
}

bool tracer_configure(struct tracer *tracer, struct instances *instances,
		      const struct request_item *item, tw_Failure *failure)
{
	const tw_SetTracer *wanted = &item->message.set_tracer;

	tracer->instances = instances;
	tracer->traced = choose_buffer(tracer, tracer_name(wanted), failure);
	if (!tracer->traced || !claim_global_settings(tracer, wanted->graph, failure) ||
	    !set_options(tracer, wanted, failure))
		return false;
	if (wanted->graph && wanted->call_sites &&
	    can_filter_tasks(instances->buffers[FOR_SCOPE].dir) &&
	    !text_is(tracer->traced->dir, "options/funcgraph-retaddr", "1") &&
	    !(tracer->call_sites = instance_for(tracer->instances, FOR_CALL_SITES, failure)))
		return false;
	AUTO_FREE char *lines = strdup((const char *)item->data.data);

	for (char *rest = lines; rest;) {
		if (!apply_line(tracer, wanted->graph, strsep(&rest, "\n"), failure))
			return false;
	}
	hide_clock_reads(tracer, tracer->traced);
	if (tracer->call_sites)
		hide_clock_reads(tracer, tracer->call_sites);
	events_send_formats(tracer->instances, "ftrace");
	return lines || refuse(failure, tw_Failure_Kind_OTHER, "memory");
}

static bool start_tracer(struct tracer *tracer, const struct buffer *buffer, const char *name,
			 tw_Failure *failure)
{
	return instance_filter_tasks(tracer->instances, buffer, "function", failure) &&
	       instance_set(tracer->instances, buffer, "current_tracer", name, failure);
}

bool tracer_attach(struct tracer *tracer, const tw_SetTracer *wanted, tw_Failure *failure)
{
	/* With this sysctl off, a tracer starts and records nothing. */
	errno = EPERM;
	if (text_is(AT_FDCWD, "/proc/sys/kernel/ftrace_enabled", "0"))
		return refuse(failure, tw_Failure_Kind_TRACEFS_FILE,
			      "/proc/sys/kernel/ftrace_enabled");
	return start_tracer(tracer, tracer->traced, tracer_name(wanted), failure) &&
	       (!tracer->call_sites ||
		start_tracer(tracer, tracer->call_sites, "function", failure));
}
