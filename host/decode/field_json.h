/* An event's fields as JSON values. */
#pragma once

#include "host/base/json.h"
#include "host/decode/format.h"

enum json_numbers {
	JSON_ANY_NUMBER,
	/* For SQL, which would round what is above INT64_MAX: that becomes a hexadecimal string. */
	JSON_SIGNED_64
};

JSON_INLINE void json_field_number(struct buffer *out, const struct field *field, uint64_t value,
				   enum json_numbers numbers)
{
	if (field->is_signed)
		json_signed(out, NULL, (int64_t)value);
	else if (numbers == JSON_SIGNED_64 && value > INT64_MAX)
		json_hex(out, NULL, value);
	else
		json_unsigned(out, NULL, value);
}

void json_field_array(struct buffer *out, const struct field *field, struct bytes bytes,
		      enum json_numbers numbers);

/* The value alone, after its key. */
JSON_INLINE void json_field(struct buffer *out, const struct field *field, struct bytes payload,
			    enum json_numbers numbers)
{
	if (field->kind == FIELD_NUMBER)
		return json_field_number(out, field, field_number(field, payload), numbers);
	struct bytes bytes = field_bytes(field, payload);

	if (field->kind == FIELD_STRING)
		json_text(out, NULL, bytes.data, bytes.size);
	else
		json_field_array(out, field, bytes, numbers);
}

/*
 * Each field after the common ones, as a member of the object that is open. Leaves out those that
 * the format `added`, which may be NULL, has too.
 */
void json_fields(struct buffer *out, struct format *format, struct bytes payload,
		 struct format *added, enum json_numbers numbers);
