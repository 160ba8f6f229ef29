/* trace_printk() stores its arguments packed, and leaves the formatting to the reader. */
#include "host/decode/text/pointer.h"
#include "host/decode/text/program.h"

struct arguments {
	struct cursor cursor;
	const uint8_t *start;
};

/* Each is aligned to its size, but to four bytes at most. */
static uint64_t take_number(struct arguments *arguments, size_t size)
{
	size_t at = (size_t)(arguments->cursor.at - arguments->start);

	cursor_skip(&arguments->cursor, ALIGN_UP(at, MIN(size, 4)) - at);
	return cursor_uint(&arguments->cursor, size);
}

static void print_argument(const struct formats *formats, struct conversion *conversion,
			   struct arguments *arguments, struct buffer *out)
{
	size_t start = out->size;

	if (conversion->star_width)
		conversion_set_width(conversion, take_number(arguments, 4));
	if (conversion->star_precision)
		conversion_set_precision(conversion, take_number(arguments, 4));
	if (conversion->letter == 's') {
		buffer_add_text(out, cursor_string(&arguments->cursor));
		conversion_fit_text(conversion, start, out);
	} else if (conversion->letter != 'p') {
		conversion_print_number(conversion, take_number(arguments, conversion->type.size),
					out);
	} else if (pointer_reads_memory(conversion)) { /* the kernel has formatted it already */
		buffer_add_text(out, cursor_string(&arguments->cursor));
	} else {
		pointer_print_value(formats, conversion, take_number(arguments, formats->long_size),
				    out);
	}
	if (arguments->cursor.overrun) {
		out->size = start;
		buffer_add_text(out, UNKNOWN_TEXT);
	}
}

void print_binary_arguments(const struct formats *formats, const char *printf_format,
			    struct bytes packed, struct buffer *out)
{
	struct arguments arguments = {.cursor = cursor_over(packed, formats->big_endian)};
	struct conversion conversion;

	arguments.start = arguments.cursor.at;
	for (const char *text = printf_format;;) {
		size_t length = strcspn(text, "%");

		buffer_add(out, text, length);
		text = text[length] ? conversion_parse(&conversion, text + length + 1,
						       formats->long_size)
				    : NULL;
		if (!text)
			return;
		if (conversion.letter == '%')
			buffer_add_char(out, '%');
		else
			print_argument(formats, &conversion, &arguments, out);
	}
}
