#include "host/decode/field_json.h"

void json_field_array(struct buffer *out, const struct field *field, struct bytes bytes,
		      enum json_numbers numbers)
{
	unsigned size = field->element_size;

	if (size != 2 && size != 4 && size != 8)
		size = 1;
	json_open_array(out, NULL);
	for (size_t at = 0; at + size <= bytes.size; at += size) {
		uint64_t value = load_uint(bytes.data + at, size, field->big_endian);

		json_field_number(out, field, field->is_signed ? sign_extend(value, size) : value,
				  numbers);
	}
	json_close_array(out);
}

void json_fields(struct buffer *out, struct format *format, struct bytes payload,
		 struct format *added, enum json_numbers numbers)
{
	size_t count;
	const struct field *fields = format_fields(format, &count);

	for (size_t i = 0; i < count; i++) {
		if (added && format_field(added, fields[i].name))
			continue;
		json_key(out, fields[i].name);
		json_field(out, &fields[i], payload, numbers);
	}
}
