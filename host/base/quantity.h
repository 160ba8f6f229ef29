/* Parses the counts, sizes and durations that users type. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each ignores letter case and spaces, and refuses an overflow. */
bool parse_count(const char *text, uint64_t *count);
/* 4096, 64K, 1.5MiB */
bool parse_size(const char *text, uint64_t *bytes);
/* 1.5 (seconds), 30ms, 2m, 1h, 7d. Exact to the nanosecond. */
bool parse_duration(const char *text, uint64_t *nanoseconds);
/* For an option whose users would not mean seconds by a bare number. */
bool duration_has_unit(const char *text);
