#pragma once

/* Reads one ftrace ring buffer's pages, and counts what the kernel lost. */

#include <poll.h>

#include "agent/scope.h"

/* One instance's ring buffer, or the top level's. */
struct buffer {
	bool exists;
	bool shared;	/* not the agent's own: every change to it is logged */
	char path[320]; /* within tracefs, ending in a slash */
	int dir;
	tw_Buffer about;
	size_t commit_size; /* the kernel's long */
	struct cpu_reader {
		int fd;
		uint64_t overrun, dropped; /* the kernel's counts, as far as they have been told */
	} * cpus;
	int cpu_limit;
};

/* Opens the folder at buffer->path. */
bool buffer_find(struct buffer *buffer, int tracefs, tw_Failure *failure);
/* Announces it, and opens these CPUs. After this its tracer cannot change. */
bool buffer_open(struct buffer *buffer, const struct scope *scope, const struct cpuset *cpus,
		 tw_Failure *failure);
bool buffer_open_cpu(struct buffer *buffer, int cpu);
/* Sends one CPU's pages, through `time` at least. Returns their bytes. */
size_t buffer_collect(struct buffer *buffer, int cpu, uint64_t time);
void buffer_send_last_losses(struct buffer *buffer, uint64_t time);
void buffer_close(struct buffer *buffer);
