#pragma once

#include "host/images/ranges.h"

/* A perf-PID.map file: lines of "START SIZE NAME", in hex. All zero is empty. */
struct jit_map {
	char *text;
	range_table ranges; /* value: where the name is in the text */
};

/* Skips lines that do not parse. */
void jit_map_parse(struct jit_map *map, struct bytes text);
/* NULL if no line covers the address. Where code was replaced, the last line holds. */
const char *jit_map_find(const struct jit_map *map, uint64_t address, uint64_t *start);
void jit_map_free(struct jit_map *map);
