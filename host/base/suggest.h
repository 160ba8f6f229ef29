/* Finds what a mistyped word was meant to be. */
#pragma once

#include <stddef.h>

/* Set `typed`, offer each candidate, read `best`. */
struct suggestion {
	const char *typed;
	const char *best; /* one of the candidates; NULL if none is close */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
