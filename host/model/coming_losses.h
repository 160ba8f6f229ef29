/*
 * A loss is dated by the end of its gap, so other CPUs' records from within the gap come before
 * it. This tells who reads those that a gap has begun.
 */
#pragma once

#include "host/model/target.h"

/* A loss has been read whose gap began at `since`. */
static inline void coming_loss_add(struct target *target, int cpu, enum loss_path path,
				   uint64_t since)
{
	struct coming_losses *coming = &target->cpus[cpu].coming[path];

	if (!coming->count++)
		coming->since = since;
	target->coming_losses++;
}

/* The earliest has become a record, at `time`. */
static inline void coming_loss_remove(struct target *target, int cpu, enum loss_path path,
				      uint64_t time)
{
	struct coming_losses *coming = &target->cpus[cpu].coming[path];

	coming->count--;
	coming->since = time;
	target->coming_losses--;
}

/* Whether any CPU is in a gap at this time, as far as the source has been read. */
static inline bool target_is_losing(const struct target *target, enum loss_path path, uint64_t time)
{
	for (int cpu = 0; target->coming_losses && cpu < target->cpu_count; cpu++) {
		const struct coming_losses *coming = &target->cpus[cpu].coming[path];

		if (coming->count && coming->since < time)
			return true;
	}
	return false;
}
