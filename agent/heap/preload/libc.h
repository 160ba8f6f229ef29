#pragma once

/*
 * What the library takes from the C library. One build serves glibc and musl, so it uses only names
 * that both have, with types that are the same in both.
 */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define EXPORT __attribute__((visibility("default")))
/* Any other model may allocate. */
#define THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

/* The functions that ours stand in front of. */
extern struct next_functions {
	void *(*malloc)(size_t size);
	void (*free)(void *block);
	void *(*calloc)(size_t count, size_t each);
	void *(*realloc)(void *block, size_t size);
	void *(*memalign)(size_t alignment, size_t size);
	void *(*aligned_alloc)(size_t alignment, size_t size);
	int (*posix_memalign)(void **block, size_t alignment, size_t size);
	/* On 32-bit targets its offset takes one word, or two, or two and a gap. */
	void *(*plain_mmap)(void *address, size_t size, int protection, int flags, int fd, long,
			    long, long);
	void *(*large_mmap)(void *address, size_t size, int protection, int flags, int fd,
			    int64_t offset);
	void *(*mremap)(void *address, size_t old_size, size_t size, int flags, ...);
	int (*munmap)(void *address, size_t size);
	int (*close)(int fd);
} next __attribute__((visibility("hidden")));

/* glibc's memcmp uses the widest vectors that there are, and musl's takes a byte at a time. */
extern bool libc_compares_fast __attribute__((visibility("hidden")));

/* Fills `next`. False for a call that the search itself has made. */
bool libc_find_next(void);
/* False if another library has brought its own allocator. */
bool libc_has_the_allocator(void);
uint64_t libc_now(void);
void libc_sleep(long nanoseconds);
