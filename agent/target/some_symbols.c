#include "agent/target/some_symbols.h"

#include <stdlib.h>

#include "agent/system/files.h"

enum {
	RANGE_SIZE = 16,
	LONGEST_LINE = 1024,
	/* Of a symbol in code that the kernel made. A host asks for a module as a whole. */
	GENERATED_REACH = 128 << 10,
};

struct listing {
	struct bytes ranges;
	uint8_t *out;
	uint64_t skipped, size; /* of all that is listed; the answer starts after the skipped */
	/* The first symbol at the latest address. It reaches to the next address. */
	char held[LONGEST_LINE];
	uint64_t address;
	bool is_listed;
};

static bool is_wanted(struct bytes ranges, uint64_t start, uint64_t end)
{
	size_t count = ranges.size / RANGE_SIZE, low = 0, high = count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (load_u64(ranges.data + middle * RANGE_SIZE + 8, LITTLE_ENDIAN_ORDER) <= start)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count && load_u64(ranges.data + low * RANGE_SIZE, LITTLE_ENDIAN_ORDER) < end;
}

static void list(struct listing *listing, const char *line)
{
	do {
		uint64_t place = listing->size++ - listing->skipped;

		if (place < QUERY_MAX_SIZE)
			listing->out[place] = *line ? (uint8_t)*line : '\n';
	} while (*line++);
}

static void list_held(struct listing *listing)
{
	if (!listing->is_listed)
		list(listing, listing->held);
	listing->is_listed = true;
}

/* The kernel's own symbols come sorted. */
static void take_own(struct listing *listing, const char *line, uint64_t address, size_t digits)
{
	if (address == listing->address)
		return;
	if (listing->address && is_wanted(listing->ranges, listing->address, address))
		list_held(listing);
	if (listing->is_listed)
		list(listing, FORMAT("%.*s t " UNLISTED_SYMBOL, (int)digits, line));
	COPY_TEXT(listing->held, line);
	listing->address = address;
	listing->is_listed = false;
}

ssize_t some_symbols_list(const tw_Query *query, struct bytes ranges, uint8_t out[QUERY_MAX_SIZE],
			  bool *more)
{
	struct listing listing = {.ranges = ranges, .skipped = query->offset};
	AUTO(lines_close) struct lines lines;

	listing.out = out;
	if (!lines_open(&lines, AT_FDCWD, "/proc/kallsyms"))
		return -1;
	for (char *line, *rest; (line = lines_next(&lines));) {
		uint64_t address = strtoull(line, &rest, 16);

		/* Absolute symbols and the assembler's labels name no code. */
		if (strlen(rest) < sizeof(" t ") || strchr("aA", rest[1]) || strchr("$", rest[3]) ||
		    starts_with(rest, " t .L"))
			continue;
		if (strchr(rest, '[')) {
			bool is_module = !strstr(rest, "[bpf]") && !strstr(rest, "[__");

			if (is_wanted(ranges, address, address + (is_module ? 1 : GENERATED_REACH)))
				list(&listing, line);
			continue;
		}
		take_own(&listing, line, address, (size_t)(rest - line));
		if (*query->path && strstr(query->path, FORMAT("%s ", rest + 2))) {
			if (address && strcmp(line, listing.held) != 0)
				list_held(&listing);
			list(&listing, line);
			listing.is_listed = address;
		}
	}
	uint64_t size = listing.size - MIN(listing.size, listing.skipped);

	*more = size > QUERY_MAX_SIZE;
	return (ssize_t)MIN(size, QUERY_MAX_SIZE);
}
