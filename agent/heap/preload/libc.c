#include "agent/heap/preload/libc.h"

#include <dlfcn.h>
#include <sys/syscall.h>

#include "common/util.h"

/* On 32-bit targets, headers lead to newer names that differ between the libraries. */
struct short_time {
	long seconds, nanoseconds;
};

void *find_symbol(void *scope, const char *name) __asm__("dlsym");
extern const char *gnu_get_libc_version(void) __attribute__((weak));
int read_clock(int clock, struct short_time *time) __asm__("clock_gettime");

struct next_functions next;
bool libc_compares_fast;

#define FIND(name) (next.name = find_symbol(RTLD_NEXT, #name))

bool libc_find_next(void)
{
	static THREAD_LOCAL volatile bool searching;

	if (__atomic_load_n(&next.close, __ATOMIC_ACQUIRE))
		return true;
	if (searching)
		return false;
	searching = true;
	libc_compares_fast = gnu_get_libc_version;
	FIND(malloc);
	FIND(free);
	FIND(calloc);
	FIND(realloc);
	FIND(memalign);
	FIND(aligned_alloc);
	FIND(posix_memalign);
	next.plain_mmap = find_symbol(RTLD_NEXT, "mmap");
	/* Newer musl has only the plain name, for the same function. */
	next.large_mmap = find_symbol(RTLD_NEXT, "mmap64") ?: find_symbol(RTLD_NEXT, "mmap");
	FIND(mremap);
	FIND(munmap);
	__atomic_store_n(&next.close, find_symbol(RTLD_NEXT, "close"), __ATOMIC_RELEASE);
	searching = false;
	return true;
}

bool libc_has_the_allocator(void)
{
	Dl_info allocator, library;

	return dladdr((void *)next.malloc, &allocator) && dladdr((void *)next.close, &library) &&
	       allocator.dli_fbase == library.dli_fbase;
}

uint64_t libc_now(void)
{
	struct short_time now;

	read_clock(CLOCK_MONOTONIC_RAW, &now);
	return (uint64_t)now.seconds * SECOND + (uint64_t)now.nanoseconds;
}

/* The library's function is a cancellation point, which malloc must not become. */
void libc_sleep(long nanoseconds)
{
	syscall(SYS_nanosleep, &(struct short_time){0, nanoseconds}, NULL);
}
