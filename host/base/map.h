/* Hash tables: from numbers to pointers, and of distinct runs of bytes. */
#pragma once

#include "host/base/memory.h"

/* A hash table from numbers to pointers. All zero is empty. A NULL value means absent. */
struct map {
	struct map_slot {
		uint64_t key;
		void *value;
	} * slots;
	size_t count, capacity;
};

#define GOLDEN_RATIO_64 UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_mix(uint64_t value)
{
	unsigned __int128 product = (unsigned __int128)value * GOLDEN_RATIO_64;

	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

uint64_t hash_bytes(struct bytes bytes);

/* The product's top bits, which give neighbouring keys, such as thread ids, a slot each. */
static inline size_t map_home(const struct map *map, uint64_t key)
{
	return key * GOLDEN_RATIO_64 >> __builtin_clzll(map->capacity - 1);
}

/* The slot that holds the key, or the free one that would. The map must have slots. */
static inline struct map_slot *map_probe(const struct map *map, uint64_t key)
{
	size_t mask = map->capacity - 1, at = map_home(map, key);

	while (map->slots[at].value && map->slots[at].key != key)
		at = (at + 1) & mask;
	return &map->slots[at];
}

static inline void *map_get(const struct map *map, uint64_t key)
{
	return map->capacity ? map_probe(map, key)->value : NULL;
}

/* Each returns the value that the key had. */
void *map_put(struct map *map, uint64_t key, void *value);
void *map_remove(struct map *map, uint64_t key);
/* Calls free_value, unless it is NULL, on each value. */
void map_free(struct map *map, void (*free_value)(void *));

#define map_for_each(slot, map)                                                                    \
	for (struct map_slot * (slot) = (map)->slots;                                              \
	     (slot) && (slot) < (map)->slots + (map)->capacity; (slot)++)                          \
		if ((slot)->value)

/* Keeps one copy of each distinct run of bytes, so that equal ones have equal pointers. */
struct interner {
	struct map by_hash;
	struct arena arena;
	uint32_t count;
};

/* The copy is 8-byte aligned, has a NUL after it, and lives as long as the interner. */
const void *intern(struct interner *interner, const void *data, size_t size);
const char *intern_text(struct interner *interner, const char *text);
/* Copies are numbered from 0 in the order of their making. */
uint32_t interned_index(const void *copy);
size_t interned_size(const void *copy);
/* Interns the bytes and gives their number, counted from 1. True if they are new. */
bool intern_number(struct interner *interner, const void *data, size_t size, uint64_t *number);
void interner_free(struct interner *interner);
