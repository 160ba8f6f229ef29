#include "host/analyses/spans/open_spans.h"

static inline uint64_t hash_of(const struct span_key *key)
{
	return hash_mix(hash_mix((uintptr_t)key->family ^ key->parts[0] << 1) ^ key->parts[1]);
}

static inline struct open_span *first_with_key(struct open_span *open, const struct span_key *key)
{
	while (open && memcmp(&open->key, key, sizeof(*key)) != 0)
		open = open->earlier;
	return open;
}

struct open_span *open_spans_add(struct open_spans *all, const struct span_key *key,
				 const struct record *record)
{
	size_t size = sizeof(struct open_span) + record->payload.size;
	struct open_span *open = reallocate(NULL, 1, size);

	*open = (struct open_span){.key = *key, .older = all->newest, .begin = *record};
	if (record->payload.size)
		memcpy(open->payload, record->payload.data, record->payload.size);
	open->begin.payload.data = open->payload;
	open->begin.space = NULL;
	open->begin.stack = NULL;
	open->begin.counters = NULL;
	open->begin.counter_count = 0;
	open->earlier = map_put(&all->latest, hash_of(key), open);
	if (open->earlier)
		open->earlier->later = open;
	*(all->newest ? &all->newest->newer : &all->oldest) = open;
	all->newest = open;
	all->bytes += size;
	return open;
}

struct open_span *open_spans_latest(const struct open_spans *all, const struct span_key *key)
{
	return first_with_key(map_get(&all->latest, hash_of(key)), key);
}

struct open_span *open_span_before(const struct open_span *open)
{
	return first_with_key(open->earlier, &open->key);
}

void open_spans_remove(struct open_spans *all, struct open_span *open)
{
	if (open->earlier)
		open->earlier->later = open->later;
	if (open->later)
		open->later->earlier = open->earlier;
	else if (open->earlier)
		map_put(&all->latest, hash_of(&open->key), open->earlier);
	else
		map_remove(&all->latest, hash_of(&open->key));
	*(open->older ? &open->older->newer : &all->oldest) = open->newer;
	*(open->newer ? &open->newer->older : &all->newest) = open->older;
	all->bytes -= sizeof(*open) + open->begin.payload.size;
	free(open);
}

void open_spans_free(struct open_spans *all)
{
	for (struct open_span *open = all->oldest, *next; open; open = next) {
		next = open->newer;
		free(open);
	}
	map_free(&all->latest, NULL);
}
