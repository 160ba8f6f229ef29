/* What `top` shows: a profile in which old samples fade, and the load of each CPU. */
#pragma once

#include "host/views/top/places.h"

enum {
	WEIGHT_SCALE = 256 /* so that a weight of 1 can fade */
};

struct cpu_load {
	uint64_t busy, idle, samples; /* in the interval that is running */
	double load;		      /* from 0 to 1, in the interval before */
	double samples_per_second;
};

struct target_load {
	const struct measure *clock; /* NULL: no clock is sampled, so loads are not known */
	bool idle_is_sampled;
	bool link_is_down; /* so its last profile and loads stay */
	VECTOR(struct cpu_load) cpus;
};

struct recent_tree {
	const struct measure *measure;
	struct stack_tree growing, shown;
	struct place_weights places;
};

/* All zero is empty. */
struct recent {
	struct labels labels;
	VECTOR(struct recent_tree) trees;   /* by measure */
	VECTOR(struct target_load) targets; /* by index */
	double samples_per_second;
};

/* A weight_sink, whose context is a struct recent. */
void recent_add(void *context, const struct weighted_stack *weighted);
/* With `show`, what has come so far replaces what is shown. */
void recent_end_interval(struct recent *recent, uint64_t length, bool show);
/* Starts the profile afresh. */
void recent_restart(struct recent *recent, enum profile_key key);
void recent_free(struct recent *recent);
