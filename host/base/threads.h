#pragma once

#include <stddef.h>

/* How many threads may work at once: TRACEWIRE_THREADS, or else one for each usable CPU. */
size_t threads_allowed(void);
