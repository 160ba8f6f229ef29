/* Tells what threads are doing now, and where they sleep, which no event does if none comes. */
#pragma once

#include "agent/scope.h"

/* Adds the threads that a session traces, which began at this time. */
void thread_states_list(const struct scope *scope, uint64_t started_at, struct ids *threads);
/* Sends a ThreadState. It only reads /proc, and neither stops nor wakes the thread. */
void thread_state_send(const struct scope *scope, int tid);
