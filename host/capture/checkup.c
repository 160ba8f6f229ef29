#include "host/capture/checkup.h"

#include "common/perf_flags.h"
#include "host/capture/explain.h"
#include "host/capture/kernel_files.h"
#include "host/capture/query.h"
#include "host/layouts/counter_names.h"

#define NEEDS_ROOT "needs the agent to run as root"

struct checkup {
	struct session *session;
	void (*report)(void *context, const char *subject, const char *need);
	void *context;
};

/* Each works if the file is there and has the word. */
static const struct {
	const char *subject, *file, *word, *need;
} tracefs_checks[] = {
	{"scheduler events", "events/sched/sched_switch/id", "", "needs CONFIG_EVENT_TRACING"},
	{"system call events", "events/syscalls/enable", "", "needs CONFIG_FTRACE_SYSCALLS"},
	{"kernel log (kmsg)", "events/printk/console/id", "", "needs CONFIG_PRINTK"},
	{"kprobes", "kprobe_events", "", "needs CONFIG_KPROBE_EVENTS"},
	{"uprobes", "uprobe_events", "", "needs CONFIG_UPROBE_EVENTS"},
	{"function tracer", "set_ftrace_filter", "",
	 "needs CONFIG_FUNCTION_TRACER and CONFIG_DYNAMIC_FTRACE"},
	{"function graph", "available_tracers", "function_graph",
	 "needs CONFIG_FUNCTION_GRAPH_TRACER"},
	{"graph return values", "options/funcgraph-retval", "",
	 "needs CONFIG_FUNCTION_GRAPH_RETVAL"},
	{"graph return addresses", "options/funcgraph-retaddr", "",
	 "needs CONFIG_FUNCTION_GRAPH_RETADDR; without it, call sites come from the function tracer"},
};

static void tell(const struct checkup *checkup, const char *subject, bool works, const char *need)
{
	checkup->report(checkup->context, subject, works ? NULL : need);
}

/* Only the start of the file, which may be long. */
static bool read_start(const struct checkup *checkup, tw_Query_Root root, const char *path,
		       struct buffer *text, struct error *error)
{
	tw_Query query = {.kind = tw_Query_Kind_READ, .root = root};
	struct answer answer;

	COPY_TEXT(query.path, path);
	if (!session_ask(checkup->session, &query, &answer, error))
		return false;
	*text = answer.data;
	return true;
}

static bool file_has(const struct checkup *checkup, tw_Query_Root root, const char *path,
		     const char *word, struct error *error)
{
	AUTO(buffer_free) struct buffer text = {0};

	error->code = 0;
	return read_start(checkup, root, path, &text, error) && strstr(buffer_text(&text), word);
}

static const char *tracefs_need(const struct checkup *checkup, int code, const char *otherwise)
{
	if (code != EACCES && code != EPERM)
		return otherwise;
	return checkup->session->hello.uid ? NEEDS_ROOT
					   : "is refused even to root; check for kernel lockdown";
}

static void check_tracefs(const struct checkup *checkup)
{
	struct error error = {0};

	if (!session_has_feature(checkup->session, tw_Feature_FEATURE_FTRACE)) {
		tell(checkup, "tracepoints and markers", false, "needs an agent built with FTRACE");
		return;
	}
	bool usable =
		file_has(checkup, tw_Query_Root_ROOT_TRACEFS, "trace_clock", "mono_raw", &error);

	tell(checkup, "tracepoints and markers", usable,
	     tracefs_need(checkup, error.code, "needs CONFIG_FTRACE"));
	for (size_t i = 0; usable && i < ARRAY_SIZE(tracefs_checks); i++) {
		bool works = file_has(checkup, tw_Query_Root_ROOT_TRACEFS, tracefs_checks[i].file,
				      tracefs_checks[i].word, &error);

		tell(checkup, tracefs_checks[i].subject, works,
		     tracefs_need(checkup, error.code, tracefs_checks[i].need));
	}
}

static bool check_counter(const struct checkup *checkup, const char *subject, const char *name,
			  tw_PerfAttr attr, const char *need)
{
	struct error error = {0};

	counter_lookup(name, &attr);
	bool works = session_counter_ticks(checkup->session, &attr, &error);

	/* It was bound to one cluster, and the agent may have run on another. */
	if (!works && !error.code && is_generic_hardware(&attr))
		works = clusters_of(checkup->session)->is_mixed;
	if (!works && !error.code)
		need = "opens but stays at 0; the hypervisor or firmware keeps the PMU";
	else if (!need || error.code == EACCES || error.code == EPERM)
		need = explain_perf_error(error.code);
	tell(checkup, subject, works, need);
	return works;
}

static void check_paranoia(const struct checkup *checkup)
{
	uint64_t value = 0;
	bool root = !checkup->session->hello.uid;

	session_read_number(checkup->session, tw_Query_Root_ROOT_FILES,
			    "/proc/sys/kernel/perf_event_paranoid", &value);
	tell(checkup, "samples in the kernel", root || (int64_t)value <= 1,
	     NEEDS_ROOT ", or the sysctl kernel.perf_event_paranoid at 1");
	tell(checkup, "samples of every process", root || (int64_t)value <= 0,
	     NEEDS_ROOT ", or the sysctl kernel.perf_event_paranoid at 0");
}

static void check_perf(const struct checkup *checkup)
{
	const tw_PerfAttr counted = {0}, sampled = {.sample_period = SECOND};
	const tw_PerfAttr with_stack = {.sample_period = SECOND,
					.sample_type = PERF_SAMPLE_STACK_USER,
					.sample_stack_user = DEFAULT_DUMP_SIZE};

	if (!session_has_feature(checkup->session, tw_Feature_FEATURE_PERF)) {
		tell(checkup, "software counters", false, "needs an agent built with PERF");
		return;
	}
	if (!check_counter(checkup, "software counters", "cpu-clock", counted, NULL))
		return;
	check_counter(checkup, "DWARF stacks", "cpu-clock", with_stack,
		      "needs a kernel that can dump user stacks on this architecture");
	check_paranoia(checkup);
	if (check_counter(
		    checkup, "hardware counters", "cycles", counted,
		    "needs a PMU, its driver (such as CONFIG_ARM_PMU) and its device tree node"))
		check_counter(checkup, "hardware sampling", "cycles", sampled,
			      "needs the PMU's overflow interrupt; cpu-clock is used instead");
}

static void check_kernel_files(const struct checkup *checkup)
{
	AUTO(buffer_free) struct buffer symbols = {0};
	struct error error;
	const char *need = "needs the sysctl kernel.kptr_restrict at 0 or 1";

	if (!read_start(checkup, tw_Query_Root_ROOT_FILES, "/proc/kallsyms", &symbols, &error))
		need = "needs CONFIG_KALLSYMS";
	else if (checkup->session->hello.uid)
		need = NEEDS_ROOT
			", or kernel.kptr_restrict at 0 and kernel.perf_event_paranoid at 1";
	tell(checkup, "kernel symbols", kernel_symbols_show_addresses(buffer_text(&symbols)), need);
	tell(checkup, "enum names from BTF",
	     file_has(checkup, tw_Query_Root_ROOT_FILES, "/sys/kernel/btf/vmlinux", "", &error),
	     "needs CONFIG_DEBUG_INFO_BTF, or --vmlinux when reading");
}

void checkup_run(struct session *session,
		 void (*report)(void *context, const char *subject, const char *need),
		 void *context)
{
	const struct checkup checkup = {session, report, context};

	check_tracefs(&checkup);
	check_perf(&checkup);
	check_kernel_files(&checkup);
	tell(&checkup, "running commands",
	     session_has_feature(session, tw_Feature_FEATURE_COMMANDS),
	     "needs an agent built with COMMANDS");
	tell(&checkup, "fetching programs",
	     session_has_feature(session, tw_Feature_FEATURE_SERVE_FILES),
	     "needs an agent built with SERVE_FILES, or --sysroot");
	tell(&checkup, "flight recorder",
	     session_has_feature(session, tw_Feature_FEATURE_FLIGHT_RECORDER),
	     "needs an agent built with FLIGHT_RECORDER");
}
