/* Allocation, growing arrays, arenas and shared blocks. */
#pragma once

#include "common/cursor.h"
#include "common/error.h"
#include "common/util.h"

/* These end the program when memory runs out, so check a size from the input before asking. */
void *allocate(size_t count, size_t each) __attribute__((returns_nonnull)); /* zeroed */
void *reallocate(void *memory, size_t count, size_t each) __attribute__((returns_nonnull));
/* Adds a NUL after the copy. */
void *duplicate(const void *data, size_t size) __attribute__((returns_nonnull));
char *duplicate_text(const char *text) __attribute__((returns_nonnull));
char *format_text(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));

#define NEW(type) ((type *)allocate(1, sizeof(type)))

/* A growing array. All zero is empty. */
#define VECTOR(type)                                                                               \
	struct {                                                                                   \
		__typeof__(type) *items;                                                           \
		size_t count, capacity;                                                            \
	}

#define vector_reserve(vector, wanted)                                                             \
	do {                                                                                       \
		if ((wanted) > (vector)->capacity) {                                               \
			(vector)->capacity = MAX(wanted, (vector)->capacity * 2 + 4);              \
			(vector)->items = reallocate((vector)->items, (vector)->capacity,          \
						     sizeof(__typeof__(*(vector)->items)));        \
		}                                                                                  \
	} while (0)

#define vector_push(vector, ...)                                                                   \
	do {                                                                                       \
		__typeof__(*(vector)->items) pushed_ = __VA_ARGS__;                                \
		vector_reserve(vector, (vector)->count + 1);                                       \
		(vector)->items[(vector)->count++] = pushed_;                                      \
	} while (0)

/* The address of an item of a vector that is indexed by a dense number. New items are zero. */
#define vector_slot(vector, index)                                                                 \
	({                                                                                         \
		size_t index_ = (index);                                                           \
		if (index_ >= (vector)->count) {                                                   \
			vector_reserve(vector, index_ + 1);                                        \
			memset((vector)->items + (vector)->count, 0,                               \
			       (index_ + 1 - (vector)->count) *                                    \
				       sizeof(__typeof__(*(vector)->items)));                      \
			(vector)->count = index_ + 1;                                              \
		}                                                                                  \
		&(vector)->items[index_];                                                          \
	})

#define vector_sort(vector, compare)                                                               \
	((vector)->count ? qsort((vector)->items, (vector)->count,                                 \
				 sizeof(__typeof__(*(vector)->items)), compare)                    \
			 : (void)0)
#define vector_last(vector) ((vector)->items[(vector)->count - 1])
#define vector_free(vector) (free((vector)->items), (void)memset(vector, 0, sizeof(*(vector))))
#define vector_for_each(item, vector)                                                              \
	for (__typeof__(*(vector)->items) *(item) = (vector)->items;                               \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* For qsort. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* Many small objects that are freed together. All zero is empty. */
struct arena {
	struct arena_slab *slabs;
	size_t left;
};

void *arena_allocate(struct arena *arena, size_t size)
	__attribute__((returns_nonnull)); /* zeroed */
/* Adds a NUL after the copy. */
void *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_printf(struct arena *arena, const char *format, ...) PRINTF_LIKE(2)
	__attribute__((returns_nonnull));
void arena_free(struct arena *arena);

/* Bytes shared between a source and the records that point into them, on any thread. */
struct block {
	_Atomic size_t references;
	size_t holds;
	size_t size;
	_Alignas(16) uint8_t data[];
};

struct block *block_new(size_t size); /* not zeroed */
/* Both take NULL. */
struct block *block_retain(struct block *block);
void block_release(struct block *block);

/* Like retain and release, but cheaper: all holds share one reference, so only one thread may hold.
 */
static inline struct block *block_hold(struct block *block)
{
	return block && !block->holds++ ? block_retain(block) : block;
}

static inline void block_drop(struct block *block)
{
	if (block && !--block->holds)
		block_release(block);
}
