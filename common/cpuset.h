#pragma once

/* Sets of CPUs, and their lists such as 0-3,8. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The kernel's own largest NR_CPUS. */
enum {
	MAX_CPUS = 8192
};

struct cpuset {
	uint32_t words[MAX_CPUS / 32];
};

static inline bool cpuset_has(const struct cpuset *set, int cpu)
{
	return cpu >= 0 && cpu < MAX_CPUS && (set->words[cpu / 32] >> (cpu % 32) & 1);
}

static inline void cpuset_add(struct cpuset *set, int cpu)
{
	set->words[cpu / 32] |= UINT32_C(1) << (cpu % 32);
}

static inline void cpuset_remove(struct cpuset *set, int cpu)
{
	set->words[cpu / 32] &= ~(UINT32_C(1) << (cpu % 32));
}

/* Reads a list such as "0-3, 8". Blank text is the empty set. */
bool cpuset_parse(struct cpuset *set, const char *list);
/* False if the list does not fit. */
bool cpuset_format(const struct cpuset *set, char *list, size_t size);
/* The first member after `cpu`, or -1. */
int cpuset_next(const struct cpuset *set, int cpu);
int cpuset_count(const struct cpuset *set);
/* One more than the highest member. */
int cpuset_limit(const struct cpuset *set);
void cpuset_intersect(struct cpuset *set, const struct cpuset *other);

#define cpuset_for_each(cpu, set)                                                                  \
	for (int cpu = cpuset_next(set, -1); (cpu) >= 0; (cpu) = cpuset_next(set, cpu))
