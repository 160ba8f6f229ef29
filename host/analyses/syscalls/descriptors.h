/* Follows what each descriptor of a thread is, and its working directory, through its calls. */
#pragma once

#include "host/analyses/syscalls/call.h"

/* Threads may share either table. All zero knows nothing. */
struct descriptors {
	struct descriptor_table *files, *directory;
};

/* For a new thread, which shares or copies its parent's as clone's flags say. */
struct descriptors descriptors_inherit(struct descriptors *parent, uint64_t clone_flags);
#define CLONE_LIKE_A_THREAD UINT64_MAX
void descriptors_release(struct descriptors *descriptors);
/* For when calls were lost. */
void descriptors_forget(struct descriptors *descriptors);
/* What /proc showed before the recording. */
void descriptors_add_existing(struct descriptors *descriptors, int fd, const char *path);

/* Gives the call's descriptors their paths, as they are before it. */
void descriptors_enter(struct descriptors *descriptors, struct call *call);
void descriptors_name_listed(const struct descriptors *descriptors, struct call *call);
/* Takes in what the call did, and gives its new descriptors their paths. */
void descriptors_leave(struct descriptors *descriptors, struct call *call);
