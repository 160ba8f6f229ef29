#include "agent/heap/preload/sampler.h"

#include "common/util.h"

enum {
	BUCKET_SIZE = 8,
	/* In a count, for good: a block found no place, so any may be that one. */
	OVERFLOWED = 0x80,
	FRACTION_BITS = 20,
	LN_2 = 726817, /* with that many bits of fraction */
};

uint32_t sampler_counts[(1 << SAMPLER_BUCKET_BITS) / 4];
static const void *buckets[1 << SAMPLER_BUCKET_BITS][BUCKET_SIZE];

/* SplitMix64. */
static uint32_t next_random(uint64_t *state)
{
	uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);

	value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	return (uint32_t)((value ^ value >> 27) * UINT64_C(0x94d049bb133111eb) >> 32);
}

/* In fixed point, since the program may have neither libm nor a floating-point unit. */
static uint64_t binary_logarithm(uint32_t value)
{
	int zeros = __builtin_clz(value);
	uint64_t result = (uint64_t)(31 - zeros), mantissa = value << zeros;

	for (int bit = 0; bit < FRACTION_BITS; bit++) {
		mantissa = mantissa * mantissa >> 31;
		result = result << 1 | mantissa >> 32;
		mantissa >>= mantissa >> 32;
	}
	return result;
}

size_t sampler_draw(uint64_t *random, uint64_t mean)
{
	uint64_t halvings = (32 << FRACTION_BITS) - binary_logarithm(next_random(random) | 1);
	uint64_t distance = (halvings * LN_2 >> FRACTION_BITS) * mean >> FRACTION_BITS;

	return (size_t)MIN(distance + 1, SIZE_MAX);
}

static uint32_t in_place(uint32_t bucket, uint32_t count)
{
	return count << bucket % 4 * 8;
}

void sampler_remember(const void *block)
{
	uint32_t bucket = sampler_bucket(block);

	for (const void **place = buckets[bucket]; place < buckets[bucket] + BUCKET_SIZE; place++) {
		const void *empty = NULL;

		if (__atomic_compare_exchange_n(place, &empty, block, false, __ATOMIC_RELAXED,
						__ATOMIC_RELAXED)) {
			__atomic_fetch_add(&sampler_counts[bucket / 4], in_place(bucket, 1),
					   __ATOMIC_RELAXED);
			return;
		}
	}
	__atomic_fetch_or(&sampler_counts[bucket / 4], in_place(bucket, OVERFLOWED),
			  __ATOMIC_RELAXED);
}

bool sampler_forget(const void *block)
{
	uint32_t bucket = sampler_bucket(block);

	for (const void **place = buckets[bucket]; place < buckets[bucket] + BUCKET_SIZE; place++) {
		if (__atomic_load_n(place, __ATOMIC_RELAXED) == block) {
			__atomic_fetch_sub(&sampler_counts[bucket / 4], in_place(bucket, 1),
					   __ATOMIC_RELAXED);
			__atomic_store_n(place, NULL, __ATOMIC_RELEASE);
			return true;
		}
	}
	return sampler_count(bucket) & OVERFLOWED;
}
