/* The clocks that ftrace can stamp a buffer with. Not all of them count nanoseconds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The ticks in a second of the clock of this name. 0 if that depends on the machine, or varies. */
uint64_t trace_clock_rate(const char *name);
/* Whether it reads nearly the same as mono_raw, the clock of the agent's own messages. */
bool trace_clock_follows_agent(const char *name);
