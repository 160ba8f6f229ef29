/* Puts a system call's arguments and errors into words, by the target's own constants. */
#pragma once

#include "host/analyses/syscalls/call.h"
#include "host/base/buffer.h"

/* How many arguments it has, and the kind and name of each, also for an unknown call. */
unsigned argument_count(const struct call *call);
struct parameter argument_parameter(const struct call *call, unsigned index);
/* False for one that the other arguments make the kernel ignore. */
bool argument_is_used(const struct call *call, unsigned index);

/* Adds the argument as strace would show it, made printable. */
void argument_add_text(struct buffer *out, const struct call *call, unsigned index);
/* Adds the names of its flags or of its choice. False if it is not of such a kind. */
bool argument_add_names(struct buffer *out, const struct call *call, unsigned index);
/* Such as 3</etc/passwd>. The path may be NULL. */
void descriptor_add_text(struct buffer *out, int64_t fd, const struct block *path);
void poll_events_add_names(struct buffer *out, const struct call *call, unsigned events);

void signal_add_name(struct buffer *out, const struct architecture *abi, unsigned signal);
/* Such as "ENOENT". */
void error_add_name(struct buffer *out, const struct architecture *abi, unsigned error);
/* Such as "No such file or directory". NULL if not known. */
const char *error_description(const struct architecture *abi, unsigned error);
