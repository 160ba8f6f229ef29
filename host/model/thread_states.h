/*
 * Turns the agent's ThreadState messages into events with stacks, which unwind and export like any
 * other. They have no CPU, since their thread was not running.
 */
#pragma once

#include "host/model/record.h"

/* Of one target. */
struct thread_states;

/* Adds the event to the target. */
struct thread_states *thread_states_new(struct target *target);
/* Completes a record that has its time and target. It is valid until the next call. */
void thread_states_fill(struct thread_states *states, const tw_ThreadState *thread,
			struct bytes data, struct record *record);
/* Takes NULL. */
void thread_states_free(struct thread_states *states);

/* False unless the record is such an event. Gives its state and last CPU. */
bool thread_state_read(const struct record *record, tw_ThreadState *thread);
/* Whether it is a loss after which a description may no longer hold. */
bool loss_may_hide_switches(const struct record *record);

/* Whether the process's maps are known, as they are of every process that is sampled. */
bool process_has_maps(const struct target *target, int pid);
/* Visits the threads of such processes that live as of the record last returned. */
void threads_with_maps_visit(const struct target *target, void (*visit)(void *context, int tid),
			     void *context);
/* How the scheduler's switches were sampled for their stacks; NULL if they were not. */
const tw_PerfAttr *switch_stacks_attr(const struct target *target);
