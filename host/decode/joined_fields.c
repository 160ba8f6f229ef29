#include "host/decode/joined_fields.h"

/* The length of the value's name, if the fields are its two parts; else 0. */
static size_t joined_name_length(const struct field pair[2], enum field_join join)
{
	const char *first = field_join_suffix(join, false);
	size_t length = strlen(pair[0].name) - MIN(strlen(first), strlen(pair[0].name));

	if (pair[0].kind != FIELD_NUMBER || pair[1].kind != FIELD_NUMBER ||
	    pair[1].offset != pair[0].offset + pair[0].size ||
	    strcmp(pair[0].name + length, first) != 0 ||
	    strncmp(pair[0].name, pair[1].name, length) != 0)
		return 0;
	return strcmp(pair[1].name + length, field_join_suffix(join, true)) == 0 ? length : 0;
}

static struct field join_pair(const struct field pair[2], enum field_join join, const char *name)
{
	struct field joined = pair[0];

	joined.name = name;
	joined.join = join;
	joined.part_sizes[0] = (uint8_t)pair[0].size;
	joined.part_sizes[1] = (uint8_t)pair[1].size;
	joined.is_signed = pair[1].is_signed || join == JOIN_SIGNED_BITS;
	joined.size = joined.element_size = join == JOIN_HALVES ? sizeof(uint64_t)
					    : join == JOIN_SUM	? pair[1].size
								: pair[0].size;
	return joined;
}

size_t fields_join(struct field *fields, size_t count, struct arena *arena)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		struct field field = fields[i];

		for (enum field_join join = JOIN_NONE + 1; join < JOIN_COUNT && i + 1 < count;
		     join++) {
			size_t length = joined_name_length(&fields[i], join);

			if (length) {
				field = join_pair(&fields[i++], join,
						  arena_copy(arena, field.name, length));
				break;
			}
		}
		if (field.join)
			field.type = arena_printf(arena, "%c%u", field.is_signed ? 's' : 'u',
						  8 * field.size);
		fields[kept++] = field;
	}
	return kept;
}

uint64_t field_joined_number(const struct field *field, struct bytes event)
{
	struct cursor cursor = cursor_over(event, field->big_endian);

	cursor_skip(&cursor, field->offset);

	uint64_t first = cursor_uint(&cursor, field->part_sizes[0]);
	uint64_t second = cursor_uint(&cursor, field->part_sizes[1]);
	uint64_t value = field->join == JOIN_HALVES ? first | second << 32
			 : field->join == JOIN_SUM  ? first + second
						    : first;
	unsigned spare = (64 - (field->join == JOIN_SIGNED_BITS ? second : 8 * field->size)) % 64;

	value <<= spare;
	return field->is_signed ? (uint64_t)((int64_t)value >> spare) : value >> spare;
}
