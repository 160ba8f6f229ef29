#pragma once

/* A failure and its message, in a record that the caller owns. */

#include <stdbool.h>

/* Owned by the caller. The text says what failed, on what, and what to do about it. */
struct error {
	int code;   /* errno, or 0 */
	bool usage; /* the command line is at fault: exit status 2 */
	char text[1024];
};

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/* Each returns false, so that a caller can `return fail(...)`. */
bool fail(struct error *error, const char *format, ...) PRINTF_LIKE(2);
bool fail_usage(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Adds ": " and errno's description. */
bool fail_errno(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Puts the context and ": " before an error that is already filled. */
bool fail_within(struct error *error, const char *format, ...) PRINTF_LIKE(2);
