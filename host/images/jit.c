#include "host/images/jit.h"

#include <ctype.h>

void jit_map_parse(struct jit_map *map, struct bytes text)
{
	if (!text.size)
		return;
	map->text = duplicate(text.data, text.size);
	for (char *rest = map->text + byte_order_mark_size(map->text), *line;
	     (line = strsep(&rest, "\r\n"));) {
		for (size_t end = strlen(line); end && isblank((unsigned char)line[end - 1]);)
			line[--end] = '\0';
		char *after_start, *name;
		uint64_t start = strtoull(line, &after_start, 16);
		uint64_t size = strtoull(after_start, &name, 16);
		size_t gap = strspn(name, " \t");

		if (name != after_start && gap && name[gap])
			ranges_add(&map->ranges, start, start + size, name + gap - map->text);
	}
	ranges_sort(&map->ranges);
}

const char *jit_map_find(const struct jit_map *map, uint64_t address, uint64_t *start)
{
	const struct range *range = ranges_find_highest(&map->ranges, address);

	if (!range)
		return NULL;
	*start = range->start;
	return map->text + range->value;
}

void jit_map_free(struct jit_map *map)
{
	free(map->text);
	vector_free(&map->ranges);
}
