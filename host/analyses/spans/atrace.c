#include "host/analyses/spans/atrace.h"

#include <ctype.h>

#include "common/util.h"

/* A counter's fraction is cut off. */
static bool parse_number(struct bytes text, int64_t *number)
{
	bool negative = text.size && text.data[0] == '-';
	uint64_t value = 0;
	size_t at = negative;

	for (; at < text.size && isdigit(text.data[at]); at++)
		value = value * 10 + (text.data[at] - '0');
	*number = (int64_t)(negative ? -value : value);
	return at > negative && (at == text.size || text.data[at] == '.');
}

/* Takes what comes before the next bar, and the bar. */
static struct bytes take_part(struct bytes *text)
{
	const uint8_t *bar = memchr(text->data, '|', text->size);
	struct bytes part = {text->data, bar ? (size_t)(bar - text->data) : text->size};

	text->data += part.size + !!bar;
	text->size -= part.size + !!bar;
	return part;
}

/* A name may hold bars, and a category may follow the number. */
static bool parse_name_and_value(struct bytes rest, struct atrace_marker *marker)
{
	bool found = false;

	marker->name.data = rest.data;
	for (take_part(&rest); rest.size;) {
		size_t name_size = (size_t)(rest.data - marker->name.data) - 1;
		int64_t value;

		if (parse_number(take_part(&rest), &value)) {
			marker->name.size = name_size;
			marker->value = value;
			found = true;
		}
	}
	return found;
}

bool atrace_parse(struct bytes text, struct atrace_marker *marker)
{
	while (text.size && (text.data[text.size - 1] == '\n' || text.data[text.size - 1] == '\r'))
		text.size--;
	if (!text.size || (text.size > 1 && text.data[1] != '|'))
		return false;
	*marker = (struct atrace_marker){.type = text.data[0]};
	take_part(&text);
	bool has_pid = parse_number(take_part(&text), &marker->pid);

	switch (marker->type) {
	case ATRACE_END:
		return true;
	case ATRACE_BEGIN:
	case ATRACE_INSTANT:
		marker->name = text;
		return has_pid && text.size;
	case ATRACE_START:
	case ATRACE_FINISH:
	case ATRACE_COUNTER:
		return has_pid && parse_name_and_value(text, marker);
	default:
		return false;
	}
}
