#include "host/decode/printk_table.h"

/* The kernel escapes only newlines, tabs and quotes here, and leaves backslashes single. */
static void unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		if (from[0] == '\\' && from[1] == 'n')
			*to++ = '\n', from++;
		else if (from[0] == '\\' && from[1] == 't')
			*to++ = '\t', from++;
		else if (from[0] != '\\' || from[1] != '"')
			*to++ = *from;
	}
	*to = '\0';
}

void printk_table_add(struct printk_table *table, struct bytes text)
{
	char *rest = arena_copy(&table->arena, text.data, text.size);

	for (char *line; (line = strsep(&rest, "\n"));) {
		char *open = strchr(line, '"'), *close = strrchr(line, '"');

		if (open == close)
			continue;
		*close = '\0';
		unescape(open + 1);
		map_put(&table->by_address, strtoull(line, NULL, 16), open + 1);
	}
}

const char *printk_table_find(const struct printk_table *table, uint64_t address)
{
	return map_get(&table->by_address, address);
}

void printk_table_free(struct printk_table *table)
{
	map_free(&table->by_address, NULL);
	arena_free(&table->arena);
}
