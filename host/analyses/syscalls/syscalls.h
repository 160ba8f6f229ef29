/* Puts each system call together from its span, its taps and the descriptors of its thread. */
#pragma once

#include "host/analyses/analysis.h"
#include "host/analyses/syscalls/call.h"

struct thread_end {
	unsigned status; /* if it was not killed */
	unsigned signal;
	bool dumped_core;
};

/* Each gets only what is selected, which is valid during the call. All but `call` may be NULL. */
struct syscall_listener {
	/* When it returns, or when it is clear that it will not. */
	void (*call)(void *context, const struct call *call);
	/* On a live source, once for a call that has not returned for a second. */
	void (*waiting)(void *context, const struct call *call);
	void (*signal)(void *context, const struct record *record, unsigned signal);
	void (*ended)(void *context, const struct record *record, struct thread_end end);
	void (*lost)(void *context, const struct record *loss);
	void *context;
};

/* `choice` (host/layouts/syscalls/choice.h) narrows the recording's own. The pass frees it all. */
void syscalls_attach(struct analysis *analysis, const char *choice,
		     struct syscall_listener listener);
/* Whether the target recorded the entries of system calls. */
bool syscalls_are_recorded(const struct target *target);
