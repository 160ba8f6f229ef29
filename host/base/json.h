/*
 * Writes JSON and JSON lines into a buffer.
 *
 * Each call adds one value. `key` is its name in an object, in our own words and so not escaped;
 * it is NULL in an array, at the top, and after json_key. Every value ends in a comma, which the
 * closing bracket replaces. So the writer has no state, and members that were written once can be
 * copied into many objects. Flush the buffer only between lines or documents.
 */
#pragma once

#include "host/base/text.h"

/* Inlined, a literal key costs a store or two. */
#define JSON_INLINE static inline __attribute__((always_inline))

/* Adds the key, and returns where up to `room` bytes of its value go. */
JSON_INLINE char *json_start_value(struct buffer *out, const char *key, size_t room)
{
	size_t length = key ? strlen(key) : 0;
	char *at = buffer_room(out, length + sizeof("\"\":,") + room);

	if (!key)
		return at;
	*at++ = '"';
	return mempcpy(mempcpy(at, key, length), "\":", 2);
}

JSON_INLINE void json_stop_at(struct buffer *out, char *at, char last)
{
	*at = last;
	out->size = (size_t)(at + 1 - out->data);
}

JSON_INLINE void json_open_object(struct buffer *out, const char *key)
{
	json_stop_at(out, json_start_value(out, key, 0), '{');
}

JSON_INLINE void json_open_array(struct buffer *out, const char *key)
{
	json_stop_at(out, json_start_value(out, key, 0), '[');
}

JSON_INLINE void json_close_with(struct buffer *out, char bracket, char after)
{
	char *at = buffer_room(out, 2);

	at -= at[-1] == ',';
	*at = bracket;
	json_stop_at(out, at + 1, after);
}

JSON_INLINE void json_close_object(struct buffer *out)
{
	json_close_with(out, '}', ',');
}

JSON_INLINE void json_close_array(struct buffer *out)
{
	json_close_with(out, ']', ',');
}

/* A key that comes from a target or a user. Its value follows, with a NULL key. */
static inline void json_key(struct buffer *out, const char *name)
{
	text_add_json(out, name, strlen(name));
	buffer_add_char(out, ':');
}

/* The same for a name that has been made a JSON string already. */
static inline void json_raw_key(struct buffer *out, const char *json, size_t length)
{
	buffer_add(out, json, length);
	buffer_add_char(out, ':');
}

JSON_INLINE void json_unsigned(struct buffer *out, const char *key, uint64_t value)
{
	json_stop_at(out, text_put_unsigned(json_start_value(out, key, NUMBER_ROOM), value), ',');
}

JSON_INLINE void json_signed(struct buffer *out, const char *key, int64_t value)
{
	char *at = json_start_value(out, key, 1 + NUMBER_ROOM);

	if (value < 0)
		*at++ = '-';
	json_stop_at(out, text_put_unsigned(at, value < 0 ? -(uint64_t)value : (uint64_t)value),
		     ',');
}

/* A string such as "0x1f", since many readers of JSON keep only 53 bits of a number. */
JSON_INLINE void json_hex(struct buffer *out, const char *key, uint64_t value)
{
	char *at = json_start_value(out, key, sizeof("\"0x\"") + NUMBER_ROOM);

	at = text_put_hex(mempcpy(at, "\"0x", 3), value);
	*at = '"';
	json_stop_at(out, at + 1, ',');
}

/* A value that is JSON already. */
JSON_INLINE void json_raw(struct buffer *out, const char *key, const char *json, size_t length)
{
	json_stop_at(out, mempcpy(json_start_value(out, key, length), json, length), ',');
}

JSON_INLINE void json_bool(struct buffer *out, const char *key, bool value)
{
	if (value)
		json_raw(out, key, "true", strlen("true"));
	else
		json_raw(out, key, "false", strlen("false"));
}

/* Six significant digits. JSON has no infinity or NaN, so those are null. */
void json_real(struct buffer *out, const char *key, double value);

/* A string of any bytes. */
JSON_INLINE void json_text(struct buffer *out, const char *key, const void *text, size_t length)
{
	char *at = json_start_value(out, key, 0);

	json_stop_at(out, at, '"');
	text_add_json_escaped(out, text, length);
	buffer_add(out, "\",", 2);
}

JSON_INLINE void json_string(struct buffer *out, const char *key, const char *text)
{
	json_text(out, key, text, strlen(text));
}

/* Leaves the member out if the text is NULL. */
JSON_INLINE void json_optional_string(struct buffer *out, const char *key, const char *text)
{
	if (text)
		json_string(out, key, text);
}

/* Opens a line's object, whose first member is its "type". */
void json_open_line(struct buffer *out, const char *type);

/* Closes an outermost object, and ends its line. */
JSON_INLINE void json_close_line(struct buffer *out)
{
	json_close_with(out, '}', '\n');
}

/* Takes json_close_line back, to add members to a line that was copied. */
static inline void json_reopen_line(struct buffer *out)
{
	json_stop_at(out, out->data + out->size - strlen("}\n"), ',');
}

/* After the outermost value of a document that has no newline at its end. */
static inline void json_finish(struct buffer *out)
{
	out->size--;
}
