/*
 * Stands in front of a program's allocator, and reports the calls that are to be recorded. A block
 * is reported after it is had and before it is given back, so the reports of all threads are in
 * order.
 */
#include <malloc.h>
#include <stdarg.h>
#include <sys/mman.h>

#include "agent/heap/preload/sampler.h"
#include "agent/heap/preload/writer.h"
#include "common/util.h"

/* Headers lead these names elsewhere, by the size of off_t. */
EXPORT void *plain_mmap(void *address, size_t size, int protection, int flags, int fd, long first,
			long second, long third) __asm__("mmap");
EXPORT void *large_mmap(void *address, size_t size, int protection, int flags, int fd,
			int64_t offset) __asm__("mmap64");

static THREAD_LOCAL struct {
	size_t until_sample; /* bytes; 0 while every call is looked at */
	uint64_t random;
	/* What the allocator or this library asks for on the way is not the program's doing. */
	volatile bool is_inside;
} thread;

static bool samples; /* so a release matters only if the sampler may hold the block */

/* True if an allocation falls between two samples, as nearly all do. */
static inline bool passes(size_t size)
{
	if (__builtin_expect(size >= thread.until_sample, 0))
		return false;
	thread.until_sample -= size;
	return true;
}

/* Whether one that did not pass is to be recorded. Draws the next distance. */
static bool is_chosen(const struct heap_header *header, size_t size)
{
	if (!header) {
		thread.until_sample = SIZE_MAX;
		return false;
	}
	if (!header->distance)
		return true;
	if (!thread.until_sample) {
		thread.random = libc_now() ^ (uintptr_t)&thread;
		thread.until_sample = sampler_draw(&thread.random, header->distance);
		if (passes(size))
			return false;
	}
	thread.until_sample = sampler_draw(&thread.random, header->distance);
	return true;
}

/* What a function of this file knows from its start to its end. */
struct visit {
	bool is_nested;
};

static inline struct visit enter(void)
{
	struct visit visit = {thread.is_inside};

	thread.is_inside = true;
	return visit;
}

static inline void leave(const struct visit *visit)
{
	thread.is_inside = visit->is_nested;
}

#define VISIT AUTO(leave) __attribute__((unused)) const struct visit visit = enter()

static __attribute__((noinline)) void consider(struct visit visit, enum heap_function function,
					       void *block, size_t size)
{
	int saved = errno;
	const struct heap_header *header = writer_attach();

	if (is_chosen(header, size) && block && !visit.is_nested) {
		if (header->distance)
			sampler_remember(block);
		writer_add_allocation(function, block, size);
	}
	errno = saved;
}

static inline void *allocated(struct visit visit, enum heap_function function, void *block,
			      size_t size)
{
	if (!passes(size))
		consider(visit, function, block, size);
	return block;
}

static inline bool may_be_recorded(const void *block)
{
	return !samples || sampler_may_hold(block);
}

/* True if it was reported. */
static bool releasing(struct visit visit, enum heap_function function, void *block)
{
	int saved = errno;
	const struct heap_header *header = block && !visit.is_nested ? writer_attach() : NULL;
	bool reported = header && (!header->distance || sampler_forget(block));

	if (reported)
		writer_add_release(function, block, 0);
	errno = saved;
	return reported;
}

/* Mappings are few and can be released in parts, so all are reported. */
static void report(struct visit visit,
		   void (*add)(enum heap_function function, const void *address, size_t size),
		   enum heap_function function, const void *address, size_t size)
{
	int saved = errno;

	if (!visit.is_nested && writer_attach())
		add(function, address, size);
	errno = saved;
}

static __attribute__((noinline)) void *watched_malloc(size_t size)
{
	VISIT;

	return libc_find_next() ? allocated(visit, HEAP_MALLOC, next.malloc(size), size) : NULL;
}

EXPORT void *malloc(size_t size)
{
	return passes(size) ? next.malloc(size) : watched_malloc(size);
}

static __attribute__((noinline)) void watched_free(void *block)
{
	VISIT;

	if (!libc_find_next())
		return;
	releasing(visit, HEAP_FREE, block);
	next.free(block);
}

EXPORT void free(void *block)
{
	if (__builtin_expect(may_be_recorded(block), 0))
		watched_free(block);
	else
		next.free(block);
}

static inline bool is_ready(void)
{
	return samples || libc_find_next();
}

/* An older dlsym calls this one, and can do without. */
EXPORT void *calloc(size_t count, size_t each)
{
	VISIT;

	return is_ready() ? allocated(visit, HEAP_CALLOC, next.calloc(count, each), count * each)
			  : NULL;
}

EXPORT void *realloc(void *old, size_t size)
{
	VISIT;

	if (!is_ready())
		return NULL;
	bool reported = may_be_recorded(old) && releasing(visit, HEAP_REALLOC, old);
	void *block = next.realloc(old, size);

	if (reported && !block && size) {
		if (writer_attach() && writer_attach()->distance)
			sampler_remember(old);
		report(visit, writer_add_allocation, HEAP_REALLOC, NULL, size);
	}
	return allocated(visit, HEAP_REALLOC, block, size);
}

EXPORT void *memalign(size_t alignment, size_t size)
{
	VISIT;

	return is_ready() ? allocated(visit, HEAP_MEMALIGN, next.memalign(alignment, size), size)
			  : NULL;
}

EXPORT void *aligned_alloc(size_t alignment, size_t size)
{
	VISIT;

	return is_ready()
		       ? allocated(visit, HEAP_MEMALIGN, next.aligned_alloc(alignment, size), size)
		       : NULL;
}

EXPORT int posix_memalign(void **block, size_t alignment, size_t size)
{
	VISIT;
	int failure = is_ready() ? next.posix_memalign(block, alignment, size) : ENOMEM;

	allocated(visit, HEAP_MEMALIGN, failure ? NULL : *block, size);
	return failure;
}

EXPORT void *valloc(size_t size)
{
	return memalign((size_t)getpagesize(), size);
}

EXPORT void *pvalloc(size_t size)
{
	size_t rounded = ALIGN_UP(size, (size_t)getpagesize());

	return valloc(MAX(rounded, size));
}

static void *mapped(struct visit visit, void *address, size_t size, int protection, int flags)
{
	if (address == MAP_FAILED)
		return address;
	if (heap_mapping_holds_memory((unsigned)protection, flags & MAP_ANONYMOUS))
		report(visit, writer_add_allocation, HEAP_MMAP, address, size);
	else if (flags & MAP_FIXED)
		report(visit, writer_add_release, HEAP_MMAP, address, size);
	return address;
}

void *plain_mmap(void *address, size_t size, int protection, int flags, int fd, long first,
		 long second, long third)
{
	VISIT;

	if (!is_ready())
		return MAP_FAILED;
	return mapped(visit,
		      next.plain_mmap(address, size, protection, flags, fd, first, second, third),
		      size, protection, flags);
}

void *large_mmap(void *address, size_t size, int protection, int flags, int fd, int64_t offset)
{
	VISIT;

	if (!is_ready())
		return MAP_FAILED;
	return mapped(visit, next.large_mmap(address, size, protection, flags, fd, offset), size,
		      protection, flags);
}

EXPORT void *mremap(void *old, size_t old_size, size_t size, int flags, ...)
{
	VISIT;
	va_list rest;

	va_start(rest, flags);
	void *wanted = flags & ~MREMAP_MAYMOVE ? va_arg(rest, void *) : NULL;

	va_end(rest);
	if (!is_ready())
		return MAP_FAILED;
	report(visit, writer_add_release, HEAP_MREMAP, old, old_size);
	void *address = next.mremap(old, old_size, size, flags, wanted);

	report(visit, writer_add_allocation, HEAP_MREMAP, address == MAP_FAILED ? NULL : address,
	       size);
	return address;
}

EXPORT int munmap(void *address, size_t size)
{
	VISIT;

	if (!is_ready())
		return -1;
	report(visit, writer_add_release, HEAP_MUNMAP, address, size);
	int result = next.munmap(address, size);

	if (result != 0)
		report(visit, writer_add_allocation, HEAP_MUNMAP, NULL, size);
	return result;
}

/* Another library's allocator gets its memory through our mmap, so no call may jump straight there.
 */
static struct next_functions foreign;

static void *foreign_malloc(size_t size)
{
	VISIT;

	return foreign.malloc(size);
}

static void foreign_free(void *block)
{
	VISIT;

	foreign.free(block);
}

static __attribute__((constructor)) void start(void)
{
	VISIT;
	int saved = errno;
	const struct heap_header *header = libc_find_next() ? writer_attach() : NULL;

	if (header)
		writer_announce();
	if (header && !libc_has_the_allocator()) {
		foreign = next;
		next.malloc = foreign_malloc;
		next.free = foreign_free;
	}
	samples = !header || header->distance;
	errno = saved;
}
