/*
 * Where threads are off their CPU as a cut begins. The records that tell it lie before the cut, so
 * without a description of each, a wall-clock profile of the cut would lack their sleeps.
 */
#pragma once

#include "host/analyses/analysis.h"

struct parked_threads;

typedef void parked_thread_sink(void *context, const struct record *record, struct stack stack);

/* Before the first record. NULL unless the selection cuts a wall-clock recording. */
struct parked_threads *parked_threads_attach(struct analysis *analysis);
/* After the first record: gives each thread's description, with this time. */
void parked_threads_describe(struct parked_threads *parked, uint64_t time, parked_thread_sink *sink,
			     void *context);
