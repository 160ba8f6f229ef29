/* Defines the taps (host/layouts/syscalls/taps.h) that the recorded system calls need. */
#pragma once

#include "host/base/buffer.h"
#include "host/layouts/syscalls/signatures.h"

struct recorded_calls {
	const struct architecture *abis[2]; /* the kernel's, and that of its 32-bit processes */
	const char *choice;
	bool follows_descriptors; /* so the calls that change them are recorded too */
};

bool call_is_recorded(const struct recorded_calls *recorded, const struct signature *call);

bool syscall_taps_know(const struct architecture *kernel);
/* Appends frames. With `keeps_arguments`, the kernel's return probes can read their arguments. */
void syscall_taps_add(struct buffer *frames, const struct recorded_calls *recorded,
		      bool keeps_arguments);
