#pragma once

/* Chooses the allocations to record, and remembers them so that other releases cost nothing. */

#include "agent/heap/preload/libc.h"

enum {
	SAMPLER_BUCKET_BITS = 14
};

/*
 * The blocks in each bucket, as one byte, since every release reads it. Four share a word, because
 * some processors change nothing smaller atomically.
 */
extern uint32_t sampler_counts[(1 << SAMPLER_BUCKET_BITS) / 4]
	__attribute__((visibility("hidden")));

static inline uint32_t sampler_bucket(const void *block)
{
	return (uint32_t)((uintptr_t)block >> 3) * 0x9e3779b1U >> (32 - SAMPLER_BUCKET_BITS);
}

static inline uint8_t sampler_count(uint32_t bucket)
{
	return (uint8_t)(__atomic_load_n(&sampler_counts[bucket / 4], __ATOMIC_RELAXED) >>
			 bucket % 4 * 8);
}

static inline bool sampler_may_hold(const void *block)
{
	return sampler_count(sampler_bucket(block));
}

/*
 * The bytes up to the next sampled one. They are distributed exponentially, so no pattern of sizes
 * keeps step with them. `random` is any number at first.
 */
size_t sampler_draw(uint64_t *random, uint64_t mean);
void sampler_remember(const void *block);
/* False if the block is certain not to have been remembered. */
bool sampler_forget(const void *block);
