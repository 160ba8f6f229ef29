#pragma once

/*
 * Whose hits of an event a recording takes. The kernel's pid filters go by the task that happens to
 * be running, which says nothing about an interrupt.
 */

#include "agent/scope.h"

enum reach {
	REACH_TASK,    /* only a task causes it: the traced tasks' hits */
	REACH_CONTEXT, /* those, and the hits in interrupts and kernel threads */
	REACH_SYSTEM   /* every hit */
};

enum reach reach_of(const char *system, const char *name);

/* Event filters. The three flags say hard interrupt, soft interrupt and NMI. */
#define IN_INTERRUPT "common_flags&88"
#define IN_TASK "!(" IN_INTERRUPT ")"

/* A malloc'd filter for everything but the agent's own doing. */
char *reach_filter_for_others(const struct scope *scope);
/* Adds the idle task and the kernel's threads. */
void reach_list_kernel_threads(struct ids *threads);
