/* A figure of two runs, and whether they differ by more than chance. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The true value lies within `below` and `above` of this one, 19 times in 20. */
struct estimate {
	double value, below, above;
};

/* `deviation` is that of one of the `count` values. A single value has no known margin. */
struct estimate estimate_of_mean(double mean, double deviation, uint64_t count);
/* The margin of a normal variable. */
double margin_of_variance(double variance);

struct change {
	double old, new;
	double noise; /* the largest difference that chance explains; 0 if exact or not known */
};

struct change change_between(struct estimate old, struct estimate new);
/* Infinite for what grew from nothing. */
double change_percent(struct change change);
bool change_is_noise(struct change change);
