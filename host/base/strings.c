#include "host/base/strings.h"

#include <ctype.h>
#include <inttypes.h>

char *trim_text(char *text)
{
	size_t length = strlen(text);

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

void text_add_shell_word(struct buffer *out, const char *word)
{
	const char *at = word;

	while (*at && (isalnum((unsigned char)*at) || strchr("%+,-./:=@_", *at)))
		at++;
	if (*word && !*at) {
		buffer_add_text(out, word);
		return;
	}
	buffer_add_char(out, '\'');
	for (; *word; word++) {
		if (*word == '\'')
			buffer_add_text(out, "'\\''");
		else
			buffer_add_char(out, *word);
	}
	buffer_add_char(out, '\'');
}

void text_add_size(struct buffer *out, uint64_t bytes)
{
	static const char units[] = "KMGTPE";
	double size = (double)bytes / KIB;
	size_t unit = 0;

	if (bytes < KIB) {
		buffer_printf(out, "%" PRIu64 " B", bytes);
		return;
	}
	for (; size >= KIB; unit++)
		size /= KIB;
	buffer_printf(out, "%.1f %ciB", size, units[unit]);
}

void text_add_grouped(struct buffer *out, uint64_t value)
{
	uint64_t scale = 1;

	while (value / scale >= 1000)
		scale *= 1000;
	buffer_printf(out, "%" PRIu64, value / scale);
	while (scale /= 1000)
		buffer_printf(out, ",%03" PRIu64, value / scale % 1000);
}
