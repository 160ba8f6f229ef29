#include "host/base/map.h"

#include <xxhash.h>

struct interned {
	uint32_t index, size;
	uint8_t data[];
};

static void grow(struct map *map)
{
	struct map old = *map;

	map->capacity = old.capacity ? old.capacity * 2 : 16;
	map->slots = allocate(map->capacity, sizeof(*map->slots));
	map_for_each(slot, &old)
		*map_probe(map, slot->key) = *slot;
	free(old.slots);
}

void *map_put(struct map *map, uint64_t key, void *value)
{
	if (map->count * 2 >= map->capacity)
		grow(map);
	struct map_slot *slot = map_probe(map, key);
	void *old = slot->value;

	map->count += !old;
	*slot = (struct map_slot){key, value};
	return old;
}

void *map_remove(struct map *map, uint64_t key)
{
	void *old = map_get(map, key);

	if (!old)
		return NULL;
	size_t mask = map->capacity - 1, hole = (size_t)(map_probe(map, key) - map->slots);

	/* Later keys of the same run move up, so that no probe ends early. */
	for (size_t at = (hole + 1) & mask; map->slots[at].value; at = (at + 1) & mask) {
		if (((at - map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].value = NULL;
	map->count--;
	return old;
}

void map_free(struct map *map, void (*free_value)(void *))
{
	if (free_value) {
		map_for_each(slot, map)
			free_value(slot->value);
	}
	free(map->slots);
	*map = (struct map){0};
}

uint64_t hash_bytes(struct bytes bytes)
{
	return XXH3_64bits(bytes.data, bytes.size);
}

const void *intern(struct interner *interner, const void *data, size_t size)
{
	uint64_t key = XXH3_64bits(data, size);
	struct interned *copy;

	for (; (copy = map_get(&interner->by_hash, key)); key++) {
		if (copy->size == size && (!size || memcmp(copy->data, data, size) == 0))
			return copy->data;
	}
	copy = arena_allocate(&interner->arena, sizeof(*copy) + size + 1);
	copy->index = interner->count++;
	copy->size = (uint32_t)size;
	if (size)
		memcpy(copy->data, data, size);
	map_put(&interner->by_hash, key, copy);
	return copy->data;
}

const char *intern_text(struct interner *interner, const char *text)
{
	return intern(interner, text, strlen(text));
}

uint32_t interned_index(const void *copy)
{
	return ((const struct interned *)copy - 1)->index;
}

size_t interned_size(const void *copy)
{
	return ((const struct interned *)copy - 1)->size;
}

bool intern_number(struct interner *interner, const void *data, size_t size, uint64_t *number)
{
	uint32_t known = interner->count;

	*number = interned_index(intern(interner, data, size)) + UINT64_C(1);
	return *number > known;
}

void interner_free(struct interner *interner)
{
	map_free(&interner->by_hash, NULL);
	arena_free(&interner->arena);
	interner->count = 0;
}
