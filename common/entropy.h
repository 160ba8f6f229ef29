/* Random bytes on a board whose kernel may have gathered no entropy, and may never do. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Gives a kernel that can gather entropy when it is asked (since 5.4) a few seconds to do so. */
bool entropy_await(void);
bool entropy_is_ready(void);

/* Stands in for the kernel. Its bytes are unpredictable if anything that was stirred in is. */
struct makeshift {
	uint8_t state[32];
};

/* From a secret, the kernel's unready pool, and the jitter of the clock. */
bool makeshift_begin(struct makeshift *makeshift, const uint8_t *secret, size_t size);
bool makeshift_stir(struct makeshift *makeshift, const void *data, size_t size);
bool makeshift_draw(struct makeshift *makeshift, uint8_t *out, size_t size);
