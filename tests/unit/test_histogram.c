#include "host/base/histogram.h"

#include <math.h>

#include "tests/unit/unit.h"

TEST(an_empty_histogram_gives_zero)
{
	CU_ASSERT_EQUAL(histogram_percentile(&(struct histogram){0}, 0.5), 0);
}

TEST(small_values_are_exact)
{
	struct histogram histogram = {0};

	for (uint64_t value = 1; value <= 100; value++)
		histogram_add(&histogram, value);
	CU_ASSERT_EQUAL(histogram_percentile(&histogram, 0), 1);
	CU_ASSERT_EQUAL(histogram_percentile(&histogram, 0.5), 50);
	CU_ASSERT_EQUAL(histogram_percentile(&histogram, 0.99), 99);
	CU_ASSERT_EQUAL(histogram_percentile(&histogram, 1), 100);
	histogram_free(&histogram);
}

TEST(every_magnitude_is_within_one_percent)
{
	for (uint64_t value = 1; value < UINT64_MAX / 2; value += value / 7 + 1) {
		struct histogram histogram = {0};

		histogram_add(&histogram, value);
		histogram_add(&histogram, UINT64_MAX);
		CU_ASSERT(fabs((double)histogram_percentile(&histogram, 0.5) / (double)value - 1) <
			  0.01);
		CU_ASSERT_EQUAL(histogram_percentile(&histogram, 0.51), UINT64_MAX);
		histogram_free(&histogram);
	}
}
