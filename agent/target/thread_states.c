#include "agent/target/thread_states.h"

#include "agent/link/outbox.h"
#include "agent/system/files.h"
#include "agent/target/user_code.h"
#include "config.h"

enum {
	KERNEL_STACK_ROOM = 8 << 10,
	DUMP_ROOM = 64 << 10,
	STATUS_ROOM = 8 << 10,
};

/* The fields of a stat file, numbered as in proc(5). */
enum {
	STAT_STATE = 3,
	STAT_PARENT = 4,
	STAT_START_TIME = 22,
	STAT_CPU = 39,
	STAT_FIELDS
};

#define STAT_TICK (10 * MILLISECOND)

/* From the state on, which is a letter. False if the task has gone. */
static bool read_stat(int folder, const char *path, uint64_t fields[STAT_FIELDS])
{
	char stat[1024];

	READ_TEXT(folder, path, stat);
	/* The name before it may hold anything. */
	const char *at = strrchr(stat, ')');

	for (int i = STAT_STATE; i < STAT_FIELDS; i++) {
		at = at ? strchr(at + 1, ' ') : NULL;
		if (!at)
			return false;
		fields[i] = i == STAT_STATE ? (uint8_t)at[1] : strtoull(at, NULL, 10);
	}
	return true;
}

/* Events are inherited, so a child is traced if it was born after they were opened. */
static void add_descendants(struct ids *traced, const struct ids *all, uint64_t started_at)
{
	uint64_t first_tick = (clock_read(CLOCK_BOOTTIME) - (clock_now() - started_at)) / STAT_TICK;
	uint64_t stat[STAT_FIELDS];

	/* Once ids have wrapped around, a child may be listed before its parent. */
	for (size_t known = 0; known < traced->count;) {
		known = traced->count;
		for (size_t i = 0; i < all->count; i++) {
			int pid = all->items[i];

			if (!ids_has(traced, pid) &&
			    read_stat(AT_FDCWD, FORMAT("/proc/%d/stat", pid), stat) &&
			    stat[STAT_START_TIME] >= first_tick &&
			    ids_has(traced, (int)stat[STAT_PARENT]))
				ids_add(traced, pid);
		}
	}
}

void thread_states_list(const struct scope *scope, uint64_t started_at, struct ids *threads)
{
	AUTO(ids_free) struct ids all = {0};
	AUTO(ids_free) struct ids traced = {0};

	processes_list_all(&all);
	if (!scope->system_wide) {
		for (size_t i = 0; i < scope->pids.count; i++)
			ids_add(&traced, scope->pids.items[i]);
		add_descendants(&traced, &all, started_at);
	}
	processes_list_threads(scope->system_wide ? &all : &traced, threads);
}

static bool read_state(int folder, tw_ThreadState *thread)
{
	uint64_t stat[STAT_FIELDS];

	if (!read_stat(folder, "stat", stat))
		return false;
	thread->state = (uint32_t)stat[STAT_STATE];
	thread->cpu = (uint32_t)stat[STAT_CPU];
	thread->time = clock_now();
	return true;
}

/* How often the thread has left a CPU; 0 if that is not known. */
static uint64_t count_switches(int folder)
{
	char status[STATUS_ROOM];

	READ_TEXT(folder, "status", status);
	return number_after(status, "\nvoluntary_ctxt_switches:") +
	       number_after(status, "\nnonvoluntary_ctxt_switches:");
}

/* The line ends in these two, or is "running" unless the thread is asleep and off its CPU. */
static bool read_registers(int folder, tw_ThreadState *thread)
{
	char line[256];
	uint64_t words[2] = {0};

	READ_TEXT(folder, "syscall", line);
	char *at = strchr(line, ' ');
	bool asleep = at;

	while (at && *at == ' ') {
		words[0] = words[1];
		words[1] = strtoull(at + 1, &at, 16);
	}
	thread->stack_pointer = words[0];
	thread->program_counter = words[1];
	return asleep;
}

/* Returns the size of the data, or leaves has_stack false. */
static size_t read_stack(int folder, const tw_Start *start, tw_ThreadState *thread, char *data)
{
	uint64_t switches = count_switches(folder);

	if (!switches || !read_state(folder, thread) || !read_registers(folder, thread))
		return 0;
	read_text(folder, "stack", data, KERNEL_STACK_ROOM);
	size_t kernel_size = strlen(data), room = MIN(start->thread_dump_size, DUMP_ROOM);
	AUTO_CLOSE int memory = room ? openat(folder, "mem", O_RDONLY | O_CLOEXEC) : -1;
	ssize_t dumped = pread(memory, data + kernel_size, room, (off_t)thread->stack_pointer);

	/* Had it woken meanwhile, it would now be running or have left a CPU once more. */
	if (!read_registers(folder, thread) || count_switches(folder) != switches)
		return 0;
	thread->has_stack = true;
	thread->kernel_stack_size = (uint32_t)kernel_size;
	thread->dump_room = (uint32_t)room;
	return kernel_size + (size_t)MAX(dumped, 0);
}

void thread_state_send(const struct scope *scope, int tid)
{
	int pid = process_of(tid);
	AUTO_CLOSE int folder = open(FORMAT("/proc/%d/task/%d", pid, tid), O_RDONLY | O_CLOEXEC);
	AUTO_FREE char *data = malloc(KERNEL_STACK_ROOM + DUMP_ROOM);
	tw_Message *message = MESSAGE(thread_state, .pid = (uint32_t)pid, .tid = (uint32_t)tid);
	tw_ThreadState *thread = &message->thread_state;

	if (!read_state(folder, thread) || !cpuset_has(&scope->cpus, (int)thread->cpu) ||
	    ids_has(&scope->excluded, pid))
		return;
	size_t size = data && scope->start->thread_stacks
			      ? read_stack(folder, scope->start, thread, data)
			      : 0;

	if (CONFIG_STACK_FILTER && !scope->start->keep_stack_data &&
	    size > thread->kernel_stack_size) {
		uint8_t *dump = (uint8_t *)data + thread->kernel_stack_size;
		struct stack_filter filter =
			user_code_filter(thread->stack_pointer, thread->stack_pointer <= UINT32_MAX,
					 scope->target.machine);

		filter_stack(&filter, (struct bytes){dump, size - thread->kernel_stack_size}, dump);
	}
	outbox_send(message, (struct bytes){(const uint8_t *)data, size});
}
