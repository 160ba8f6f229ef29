#include "agent/ftrace/reach.h"

#include "agent/system/files.h"
#include "agent/system/glob.h"

enum {
	IDLE_TASK = 0,
	KTHREADD = 2
};

enum reach reach_of(const char *system, const char *name)
{
	static const char of_a_task[] = "syscalls:*\0raw_syscalls:*\0uprobe:*\0";
	/* These explain waits, or are about one task but often happen while another runs. */
	static const char of_the_system[] =
		"sched:*\0irq:*\0irq_vectors:*\0ipi:*\0nmi:*\0power:*\0printk:*\0oom:*\0"
		"signal:signal_generate\0block:block_rq_issue\0block:*complete\0block:block_io_done\0";
	const char *event = FORMAT("%s:%s", system, name);

	for (const char *glob = of_a_task; *glob; glob += strlen(glob) + 1) {
		if (glob_matches(glob, event))
			return REACH_TASK;
	}
	for (const char *glob = of_the_system; *glob; glob += strlen(glob) + 1) {
		if (glob_matches(glob, event))
			return REACH_SYSTEM;
	}
	return REACH_CONTEXT;
}

char *reach_filter_for_others(const struct scope *scope)
{
	const size_t term_size = sizeof("&&common_pid!=4194304");
	AUTO(ids_free) struct ids threads = {0};

	processes_list_threads(&scope->excluded, &threads);
	char *filter = calloc(threads.count + 1, term_size);

	for (size_t i = 0; filter && i < threads.count; i++)
		format_into(filter + strlen(filter), 2 * term_size, "%scommon_pid!=%d",
			    i ? "&&" : IN_INTERRUPT "||", threads.items[i]);
	return filter;
}

void reach_list_kernel_threads(struct ids *threads)
{
	AUTO(directory_close) DIR *processes = directory_open(AT_FDCWD, "/proc");
	char status[512];

	ids_add(threads, IDLE_TASK);
	ids_add(threads, KTHREADD);
	for (const char *name; (name = directory_next(processes));) {
		int pid = (int)strtol(name, NULL, 10);

		/* The parent follows the name, which may hold anything, and the state. */
		if (pid > KTHREADD && READ_TEXT(AT_FDCWD, FORMAT("/proc/%d/stat", pid), status) &&
		    strrchr(status, ')') &&
		    strtol(strrchr(status, ')') + strlen(") S"), NULL, 10) == KTHREADD)
			ids_add(threads, pid);
	}
}
