/* Puts an event's fields into the other byte order. */
#include "host/exports/perf_data/writer.h"

static void reverse(const uint8_t *from, uint8_t *to, size_t size)
{
	for (size_t i = 0; i < size; i++)
		to[i] = from[size - 1 - i];
}

static void swap_field(const struct field *field, struct bytes original, uint8_t *copy)
{
	if (!field || (size_t)field->offset + field->size > original.size)
		return;
	if (field->kind == FIELD_NUMBER || field->dynamic)
		reverse(original.data + field->offset, copy + field->offset, field->size);
	if (field->kind != FIELD_ARRAY || field->element_size < 2)
		return;
	struct bytes array = field_bytes(field, original);

	for (size_t at = 0; at + field->element_size <= array.size; at += field->element_size)
		reverse(array.data + at, copy + (array.data - original.data) + at,
			field->element_size);
}

void swap_event_fields(struct format *format, struct bytes original, uint8_t *copy)
{
	size_t count;
	const struct field *fields = format_fields(format, &count);

	swap_field(format_field(format, "common_type"), original, copy);
	swap_field(format_field(format, "common_pid"), original, copy);
	for (size_t i = 0; i < count; i++)
		swap_field(&fields[i], original, copy);
}
