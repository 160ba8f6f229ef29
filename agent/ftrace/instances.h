#pragma once

/* The tracefs instances of one session: making them and setting them up. */

#include "agent/failure.h"
#include "agent/ftrace/buffer.h"

/* A pid filter covers a whole instance, so what stays system-wide needs one of its own. */
enum buffer_use {
	FOR_SCOPE,
	FOR_SYSTEM,
	FOR_CALL_SITES,
	FOR_KERNEL_STACKS,
	TOP_LEVEL,
	BUFFER_USE_COUNT
};

struct instances {
	const struct scope *scope;
	int tracefs;
	int lock;     /* held while the top level or a global setting is ours */
	char tag[16]; /* tells this session's instances and probes from another's */
	struct buffer buffers[BUFFER_USE_COUNT];
};

#define for_each_buffer(buffer, instances)                                                         \
	for (struct buffer * (buffer) = (instances)->buffers;                                      \
	     (buffer) < (instances)->buffers + BUFFER_USE_COUNT; (buffer)++)                       \
		if ((buffer)->exists)

/* Needs instances_close even when it fails. */
bool instances_open(struct instances *instances, const struct scope *scope, tw_Failure *failure);
/* Closes the descriptors. The undo log removes the instances. */
void instances_close(struct instances *instances);

/* Makes the instance on first use. */
struct buffer *instance_for(struct instances *instances, enum buffer_use use, tw_Failure *failure);
/* Sets a file that holds one value, logging the change if the buffer is shared. */
bool instance_set(struct instances *instances, const struct buffer *buffer, const char *file,
		  const char *value, tw_Failure *failure);
bool instance_configure(struct instances *instances, const struct buffer *buffer,
			tw_Failure *failure);
