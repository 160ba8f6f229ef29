#include "host/decode/text/conversion.h"

#include "host/base/text.h"

#include <ctype.h>

/* A bitmap's width is its number of bits, up to one for each possible CPU. */
enum {
	MAX_WIDTH = 8192
};

static const char *parse_flags(struct conversion *conversion, const char *text)
{
	for (; *text && strchr("-+ #0", *text); text++) {
		conversion->left |= *text == '-';
		conversion->plus |= *text == '+';
		conversion->space |= *text == ' ';
		conversion->alternate |= *text == '#';
		conversion->zeros |= *text == '0';
	}
	return text;
}

static const char *parse_amount(const char *text, int *amount, bool *star)
{
	*star = *text == '*';
	if (*star)
		return text + 1;
	for (; isdigit((unsigned char)*text); text++)
		*amount = MIN(MAX(*amount, 0) * 10 + (*text - '0'), MAX_WIDTH);
	return text;
}

static const char *parse_size(const char *text, unsigned long_size, uint32_t *size)
{
	bool doubled = (*text == 'l' || *text == 'h') && text[1] == *text;

	if (*text == 'h')
		*size = doubled ? 1 : 2;
	else if (*text && strchr("lLzZt", *text))
		*size = doubled || *text == 'L' ? 8 : long_size;
	else
		return text;
	return text + 1 + doubled;
}

const char *conversion_parse(struct conversion *conversion, const char *text, unsigned long_size)
{
	*conversion = (struct conversion){.width = -1, .precision = -1, .type.size = 4};
	text = parse_amount(parse_flags(conversion, text), &conversion->width,
			    &conversion->star_width);
	if (*text == '.')
		text = parse_amount(text + 1, &conversion->precision, &conversion->star_precision);
	text = parse_size(text, long_size, &conversion->type.size);
	if (!*text || !strchr("cdiopsuxX%", *text))
		return NULL;
	conversion->letter = *text++;
	conversion->type.is_signed = conversion->letter == 'd' || conversion->letter == 'i';
	if (conversion->letter == 'c')
		conversion->type.size = 1;
	if (conversion->letter != 'p')
		return text;
	conversion->type.size = long_size;
	for (size_t i = 0; isalnum((unsigned char)*text); text++)
		if (i + 1 < sizeof(conversion->extension))
			conversion->extension[i++] = *text;
	return text;
}

void conversion_set_width(struct conversion *conversion, uint64_t argument)
{
	int64_t width = (int32_t)argument;

	conversion->left |= width < 0;
	conversion->width = (int)MIN(width < 0 ? -width : width, MAX_WIDTH);
}

void conversion_set_precision(struct conversion *conversion, uint64_t argument)
{
	conversion->precision = MIN(MAX((int32_t)argument, 0), INT16_MAX);
}

static void insert_fill(struct buffer *out, size_t at, char fill, int count)
{
	if (count <= 0)
		return;
	buffer_room(out, (size_t)count);
	memmove(out->data + at + count, out->data + at, out->size - at);
	memset(out->data + at, fill, (size_t)count);
	out->size += (size_t)count;
}

static void pad(const struct conversion *conversion, size_t start, struct buffer *out)
{
	if (conversion->width > 0 && out->size - start < (size_t)conversion->width)
		insert_fill(out, conversion->left ? out->size : start, ' ',
			    conversion->width - (int)(out->size - start));
}

void conversion_fit_text(const struct conversion *conversion, size_t start, struct buffer *out)
{
	if (conversion->precision >= 0)
		out->size = MIN(out->size, start + (size_t)conversion->precision);
	pad(conversion, start, out);
}

static void add_digits(char letter, uint64_t value, struct buffer *out)
{
	if (letter == 'x' || letter == 'p')
		text_add_hex(out, value);
	else if (letter == 'X' || letter == 'o')
		buffer_printf(out, letter == 'o' ? "%llo" : "%llX", (unsigned long long)value);
	else
		text_add_unsigned(out, value);
}

/* Unlike the C library, the kernel gives zero its 0x, and pads with zeros despite a precision. */
void conversion_print_number(const struct conversion *conversion, uint64_t value,
			     struct buffer *out)
{
	size_t start = out->size;
	char letter = conversion->letter;

	value = c_wrap(value, conversion->type);
	if (letter == 'c') {
		buffer_fill(out, (char)value, value != 0);
		pad(conversion, start, out);
		return;
	}
	if (conversion->type.is_signed && (int64_t)value < 0) {
		buffer_add_char(out, '-');
		value = -value;
	} else if (conversion->type.is_signed && (conversion->plus || conversion->space)) {
		buffer_add_char(out, conversion->plus ? '+' : ' ');
	} else if (conversion->alternate && letter == 'o') {
		buffer_fill(out, '0', value != 0);
	} else if (conversion->alternate && strchr("xXp", letter)) {
		buffer_add(out, letter == 'X' ? "0X" : "0x", 2);
	}
	size_t digits_at = out->size;
	int least = MIN(conversion->precision, MAX_WIDTH);

	if (conversion->zeros && !conversion->left)
		least = MAX(least, conversion->width - (int)(digits_at - start));
	add_digits(letter, value, out);
	insert_fill(out, digits_at, '0', least - (int)(out->size - digits_at));
	pad(conversion, start, out);
}
