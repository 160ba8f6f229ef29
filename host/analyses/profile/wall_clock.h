/* Weighs stacks by elapsed time, on the CPU and off it. */
#pragma once

#include "host/analyses/profile/thread_times.h"

/*
 * Gives all the time of the traced threads to stacks: a sleep or a wait to the stack at which the
 * thread left its CPU, and running time to the thread's next sample. The scheduler's events measure
 * both, since sampling periods fall short whenever the kernel throttles or misses a tick.
 */
struct wall_clock;

struct wall_clock *wall_clock_new(struct analysis *analysis, wall_time_sink *sink, void *context);
/* Takes every record. True if it needs no other weight: a switch, description or sample of time. */
bool wall_clock_add(struct wall_clock *clock, const struct record *record, bool selected);
void wall_clock_finish(struct wall_clock *clock);
/* Takes NULL. */
void wall_clock_free(struct wall_clock *clock);
