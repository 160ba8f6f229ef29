/* The threads of one target whose system calls are followed, and how they began. */
#pragma once

#include "host/analyses/spans/span.h"
#include "host/analyses/syscalls/descriptors.h"

struct calling_thread {
	struct descriptors descriptors;
	struct call call; /* under way, if it has a name */
	const struct span *span;
	uint64_t waiting_since; /* on this machine's clock; UINT64_MAX once it has been told */
	/* Its first exit, from fork or from the agent's wait before exec, is no call of its own. */
	bool is_new;
};

/* All zero but for the target is empty. */
struct calling_threads {
	struct target *target;
	struct map by_tid;
	size_t files_read; /* of the target's kernel files */
};

/* Makes it if need be. */
struct calling_thread *calling_thread_of(struct calling_threads *threads, int pid, int tid);
void calling_threads_fork(struct calling_threads *threads, struct calling_thread *parent, int tid,
			  uint64_t clone_flags);
void calling_threads_remove(struct calling_threads *threads, int tid);
/* Takes in the DESCRIPTORS files that have come since the last call. */
void calling_threads_read_existing(struct calling_threads *threads);
void calling_threads_free(struct calling_threads *threads);
