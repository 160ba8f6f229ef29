#pragma once

/* Decides which CPUs the agent itself runs on. */

#include <stdbool.h>

/* Whether the target sets any CPU aside: by isolcpus=, nohz_full= or a cpuset partition. */
bool affinity_finds_isolated_cpus(void);
/* For good, wherever the agent was started. A command gets the first CPUs back. */
void affinity_leave_isolated_cpus(void);
void affinity_restore(void);
/*
 * Calls `work` on that CPU, unless the agent may not run there. If a real-time task keeps the CPU
 * for a second, `work` runs on another.
 */
void affinity_visit(int cpu, void (*work)(int), int argument);
