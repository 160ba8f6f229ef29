#include "host/analyses/syscalls/threads.h"

#include "host/base/strings.h"
#include "host/model/abi.h"

#define WAITING_PREFIX "in "

static void free_thread(void *context)
{
	struct calling_thread *thread = context;

	if (thread) {
		call_clear(&thread->call);
		descriptors_release(&thread->descriptors);
	}
	free(thread);
}

static struct calling_thread *add_thread(struct calling_threads *threads, int tid,
					 struct descriptors descriptors)
{
	struct calling_thread *thread = NEW(struct calling_thread);

	thread->descriptors = descriptors;
	free_thread(map_put(&threads->by_tid, (uint32_t)tid, thread));
	return thread;
}

struct calling_thread *calling_thread_of(struct calling_threads *threads, int pid, int tid)
{
	struct calling_thread *thread = map_get(&threads->by_tid, (uint32_t)tid);

	if (thread)
		return thread;
	struct calling_thread *leader = map_get(&threads->by_tid, (uint32_t)pid);

	if (!leader && pid > 0 && pid != tid)
		leader = add_thread(threads, pid, (struct descriptors){0});
	return add_thread(threads, tid,
			  leader ? descriptors_inherit(&leader->descriptors, CLONE_LIKE_A_THREAD)
				 : (struct descriptors){0});
}

void calling_threads_fork(struct calling_threads *threads, struct calling_thread *parent, int tid,
			  uint64_t clone_flags)
{
	add_thread(threads, tid, descriptors_inherit(&parent->descriptors, clone_flags))->is_new =
		true;
}

void calling_threads_remove(struct calling_threads *threads, int tid)
{
	free_thread(map_remove(&threads->by_tid, (uint32_t)tid));
}

/* The line is the call's number and its registers; or "running", or -1 outside a call. */
static void read_waiting(struct calling_threads *threads, const tw_KernelFile *about, int tid,
			 const char *line)
{
	struct record record = {.target = threads->target, .pid = (int)about->pid};
	struct calling_thread *thread = calling_thread_of(threads, record.pid, tid);
	uint64_t registers[SYSCALL_MAX_ARGUMENTS];
	char *rest;
	const struct architecture *abi = record_abi(&record);
	const struct signature *signature = signature_of(abi, strtoull(line, &rest, 10));

	if (!signature || rest == line || thread->call.name)
		return;
	for (size_t i = 0; i < SYSCALL_MAX_ARGUMENTS; i++)
		registers[i] = strtoull(rest, &rest, 16);
	thread->call = (struct call){.abi = abi,
				     .name = signature->name,
				     .target = threads->target,
				     .cpu = -1,
				     .pid = record.pid,
				     .tid = tid,
				     .comm = target_comm(threads->target, tid),
				     .time = target_common_time(threads->target, about->time)};
	call_set_arguments(&thread->call, signature, registers);
	descriptors_enter(&thread->descriptors, &thread->call);
}

static void read_process(struct calling_threads *threads, const struct kernel_file *file)
{
	int pid = (int)file->about.pid;
	struct calling_thread *leader = calling_thread_of(threads, pid, pid);
	struct cursor entries = cursor_over(file->contents, false);

	leader->is_new = file->about.name[0];
	for (const char *name, *value;
	     (name = next_name(&entries)) && (value = next_name(&entries));) {
		if (starts_with(name, WAITING_PREFIX))
			read_waiting(threads, &file->about,
				     (int)strtol(name + strlen(WAITING_PREFIX), NULL, 10), value);
		else
			descriptors_add_existing(&leader->descriptors,
						 strcmp(name, "cwd") == 0
							 ? CWD_DESCRIPTOR
							 : (int)strtol(name, NULL, 10),
						 value);
	}
}

void calling_threads_read_existing(struct calling_threads *threads)
{
	const struct target *target = threads->target;

	while (threads->files_read < target->kernel_files.count) {
		const struct kernel_file *file = target->kernel_files.items[threads->files_read++];

		if (file->about.kind == tw_KernelFile_Kind_DESCRIPTORS)
			read_process(threads, file);
	}
}

void calling_threads_free(struct calling_threads *threads)
{
	map_free(&threads->by_tid, free_thread);
}
