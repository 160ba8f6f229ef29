#pragma once

/* Units, clocks, text and ownership: what nearly every file needs. */

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h> /* MIN, MAX */
#include <time.h>
#include <unistd.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define ALIGN_UP(value, unit) (((value) + (unit)-1) / (unit) * (unit))

#define KIB ((size_t)1024)
#define MIB (KIB * KIB)
#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)

#define AUTO(release) __attribute__((cleanup(release)))
#define AUTO_FREE AUTO(free_at)
#define AUTO_CLOSE AUTO(close_at)

/* Hands an AUTO pointer over to another owner. */
#define TAKE(pointer)                                                                              \
	({                                                                                         \
		__typeof__(pointer) taken_ = (pointer);                                            \
		(pointer) = NULL;                                                                  \
		taken_;                                                                            \
	})

static inline void free_at(void *pointer)
{
	free(*(void **)pointer);
}

/* Keeps errno, which often describes the failure that is being returned. */
static inline void close_at(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* Of the mark that some editors put at the start of UTF-8 text; 0 if there is none. */
static inline size_t byte_order_mark_size(const char *text)
{
	return starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

/* Copies into an array of `size` bytes. False if the text had to be cut. */
static inline bool copy_text(char *to, size_t size, const char *text)
{
	size_t length = 0;

	while (length + 1 < size && text[length])
		length++;
	memmove(to, text, length);
	to[length] = '\0';
	return !text[length];
}
#define COPY_TEXT(array, text) copy_text(array, sizeof(array), text)

static inline uint64_t clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* The clock of every event. */
static inline uint64_t clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC_RAW);
}
