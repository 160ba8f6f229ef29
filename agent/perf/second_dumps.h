#pragma once

/* Loads the host's BPF program for second dumps (common/second_dump.h), and connects its events. */

#include "common/second_dump.h"

/* False if the kernel or the agent's rights do not allow it. One program serves all events. */
bool second_dumps_open(struct bytes program, int cpu_limit);
void second_dumps_close(void);
/* Has the program run before each sample of this event and of its heirs. */
void second_dumps_attach(int event_fd);
/* Has the program write to this event on its CPU. */
void second_dumps_write_to(int event_fd, int cpu);
