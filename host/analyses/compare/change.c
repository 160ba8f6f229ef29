#include "host/analyses/compare/change.h"

#include <math.h>

#include "common/util.h"

#define NORMAL_QUANTILE 1.96

/* Student's t, for 95% on both sides. Past the table the series is within 0.3%. */
static double student_quantile(uint64_t freedom)
{
	static const double first[] = {12.706, 4.303, 3.182, 2.776};
	double inverse = 1 / (double)freedom;

	if (freedom <= ARRAY_SIZE(first))
		return first[freedom - 1];
	return NORMAL_QUANTILE + inverse * (2.372 + inverse * (2.823 + inverse * 2.556));
}

struct estimate estimate_of_mean(double mean, double deviation, uint64_t count)
{
	double margin =
		count > 1 ? student_quantile(count - 1) * deviation / sqrt((double)count) : 0;

	return (struct estimate){mean, margin, margin};
}

double margin_of_variance(double variance)
{
	return NORMAL_QUANTILE * sqrt(variance);
}

/* Only the margins that face each other can close the gap. */
struct change change_between(struct estimate old, struct estimate new)
{
	double noise =
		new.value > old.value ? hypot(old.above, new.below) : hypot(old.below, new.above);

	return (struct change){old.value, new.value, noise};
}

double change_percent(struct change change)
{
	if (change.old > 0)
		return 100 * (change.new - change.old) / change.old;
	return change.new > 0 ? INFINITY : 0;
}

bool change_is_noise(struct change change)
{
	return change.noise > 0 && fabs(change.new - change.old) <= change.noise;
}
