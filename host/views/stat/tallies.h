/* Scales one counter's reads for the turns that it missed, and sums them by CPU, cluster and run.
 */
#pragma once

#include "common/cpuset.h"
#include "host/model/record.h"

/* Of one run or interval. */
struct amount {
	double value, raw;	 /* scaled, and as read */
	double enabled, running; /* the time that it should have counted, and did */
	double blind;		 /* the part of `enabled` in places where it never had a turn */
};

/* Over the runs so far. */
struct tally {
	unsigned runs;
	double mean, squares; /* for the variance, by Welford's method */
	double raw, enabled, running;
};

struct tally_cell;

/* All zero is empty. */
struct counter_tallies {
	bool always_counts; /* it needs no turn on a PMU */
	bool is_shared;	    /* it does not follow the traced tasks */
	bool is_read;	    /* in this run */
	struct tally whole;
	VECTOR(struct tally) by_cluster; /* the last is for the CPUs of none */
	VECTOR(struct tally_cell) cells; /* by CPU plus one */
};

struct counted_cluster {
	const char *name;
	const struct cpuset *cpus;
};

struct counted_places {
	VECTOR(struct counted_cluster) clusters;
	/* Where tasks are counted on each CPU: the reads of PRESENCE_REQUEST. */
	struct counter_tallies presence;
};

void tally_add(struct tally *tally, struct amount amount);

/* `cpu` is -1 for any. */
void tallies_note(struct counter_tallies *tallies, int cpu, const struct counter_value *value);
/* Each takes what was counted since the last call of either. */
void tallies_add_run(struct counter_tallies *tallies, const struct counted_places *places);
void tallies_skip_run(struct counter_tallies *tallies);
void tallies_forget_runs(struct counter_tallies *tallies);
/* The next reads count from zero. */
void tallies_restart(struct counter_tallies *tallies);
void tallies_free(struct counter_tallies *tallies);

bool tallies_are_by_cpu(const struct counter_tallies *tallies);
/* NULL if it was never read there. */
const struct tally *tallies_of_cpu(const struct counter_tallies *tallies, int cpu);
