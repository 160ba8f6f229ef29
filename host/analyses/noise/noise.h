/* Sums up the records of the timerlat, osnoise and hwlat tracers, for each CPU. In nanoseconds. */
#pragma once

#include "host/analyses/analysis.h"
#include "host/base/histogram.h"

/* The first three are timerlat's contexts, by the kernel's numbers. */
enum noise_measure {
	NOISE_TIMER_IRQ,
	NOISE_TIMER_THREAD,
	NOISE_TIMER_USER,
	NOISE_OF_PERIOD, /* osnoise: all that was taken from the thread in one period */
	NOISE_HARDWARE,	 /* hwlat: the longest gap of one period, if above the threshold */
	NOISE_MEASURE_COUNT
};

enum noise_source {
	NOISE_FROM_HARDWARE,
	NOISE_FROM_NMI,
	NOISE_FROM_IRQ,
	NOISE_FROM_SOFTIRQ,
	NOISE_FROM_THREAD,
	NOISE_SOURCE_COUNT
};

struct noise_series {
	struct histogram values;
	uint64_t min, last;
	uint64_t max_time;	      /* of the record with the largest value */
	uint64_t runtime, max_single; /* osnoise */
	/* Interruptions. hwlat counts only gaps, as hardware, and NMIs. */
	uint64_t counts[NOISE_SOURCE_COUNT];
};

struct cpu_noise {
	const struct target *target;
	int cpu;
	struct noise_series series[NOISE_MEASURE_COUNT];
};

struct noise {
	VECTOR(struct cpu_noise *) cpus; /* once the pass has ended, by target and CPU */
	struct map by_place;
};

/* The pass frees the result. */
const struct noise *noise_attach(struct analysis *analysis);
