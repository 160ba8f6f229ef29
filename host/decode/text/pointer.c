#include "host/decode/text/pointer.h"

#include "host/base/text.h"

enum {
	MAX_HEX_BYTES = 64,
	MAX_ERRNO = 4095,
	/* The same on every architecture. */
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
};

bool pointer_names_symbol(const struct conversion *conversion)
{
	return conversion->extension[0] && strchr("SsFfB", conversion->extension[0]);
}

bool pointer_reads_memory(const struct conversion *conversion)
{
	return conversion->extension[0] && !strchr("SsFfBxKe", conversion->extension[0]);
}

/* A return address names the call before it. */
static void print_symbol_near(const struct formats *formats, uint64_t address, bool is_return,
			      bool offset, struct buffer *out)
{
	struct kernel_symbol symbol;

	if (!kallsyms_at(formats->kallsyms, address - is_return, &symbol)) {
		buffer_add(out, "0x", 2);
		text_add_hex(out, address);
		return;
	}
	buffer_add_text(out, symbol.name);
	if (offset) {
		buffer_add(out, "+0x", 3);
		text_add_hex(out, address - symbol.address);
		buffer_add(out, "/0x", 3);
		text_add_hex(out, symbol.size);
	}
	if (symbol.module) {
		buffer_add(out, " [", 2);
		buffer_add_text(out, symbol.module);
		buffer_add_char(out, ']');
	}
}

void print_symbol(const struct formats *formats, uint64_t address, bool offset, struct buffer *out)
{
	print_symbol_near(formats, address, false, offset, out);
}

void pointer_print_value(const struct formats *formats, const struct conversion *conversion,
			 uint64_t address, struct buffer *out)
{
	char kind = conversion->extension[0];
	uint64_t error = -sign_extend(address, formats->long_size);
	size_t start = out->size;

	address = c_wrap(address, conversion->type);
	if (pointer_names_symbol(conversion)) {
		print_symbol_near(formats, address, kind == 'B', kind != 's' && kind != 'f', out);
	} else if (kind == 'e' && error && error <= MAX_ERRNO) {
		const char *name = strerrorname_np((int)error);

		buffer_add_char(out, '-');
		if (name)
			buffer_add_text(out, name);
		else
			text_add_unsigned(out, error);
	} else {
		struct conversion number = *conversion;

		if (number.width < 0) {
			number.width = 2 * (int)formats->long_size;
			number.zeros = true;
		}
		conversion_print_number(&number, address, out);
		return;
	}
	conversion_fit_text(conversion, start, out);
}

void print_hex_bytes(struct bytes bytes, char separator, struct buffer *out)
{
	for (size_t i = 0; bytes.data && i < bytes.size; i++) {
		if (i && separator)
			buffer_add_char(out, separator);
		if (bytes.data[i] < 0x10)
			buffer_add_char(out, '0');
		text_add_hex(out, bytes.data[i]);
	}
}

/* Bits from `first` up, within one of the target's longs. */
static uint64_t bits_at(const struct formats *formats, struct bytes words, size_t first)
{
	size_t size = formats->long_size, at = first / 8 / size * size;

	if (at + size > words.size)
		return 0;
	return load_uint(words.data + at, size, formats->big_endian) >> first % (8 * size);
}

void print_bitmap(const struct formats *formats, struct bytes words, size_t bits,
		  struct buffer *out)
{
	for (size_t end = bits; end;) {
		size_t first = (end - 1) / 32 * 32, count = end - first;
		uint64_t chunk = bits_at(formats, words, first) & ((UINT64_C(1) << count) - 1);

		buffer_printf(out, "%s%0*x", end == bits ? "" : ",", (int)(count + 3) / 4,
			      (unsigned)chunk);
		end = first;
	}
}

static void print_bit_list(const struct formats *formats, struct bytes words, size_t bits,
			   struct buffer *out)
{
	const char *separator = "";

	for (size_t bit = 0; bit < bits; bit++) {
		size_t first = bit;

		if (!(bits_at(formats, words, bit) & 1))
			continue;
		while (bit + 1 < bits && (bits_at(formats, words, bit + 1) & 1))
			bit++;
		buffer_printf(out, "%s%zu", separator, first);
		if (bit > first)
			buffer_printf(out, "-%zu", bit);
		separator = ",";
	}
}

/* `letters` are the whole extension, such as "I4h" or "ISpc". */
static void print_ipv4(const struct formats *formats, const char *letters, const uint8_t *address,
		       struct buffer *out)
{
	bool reversed = strchr(letters, 'l') || (strchr(letters, 'h') && !formats->big_endian);

	for (int i = 0; i < 4; i++) {
		unsigned part = address[reversed ? 3 - i : i];

		if (i)
			buffer_add_char(out, '.');
		if (letters[0] == 'i')
			buffer_fill(out, '0', (part < 100) + (part < 10));
		text_add_unsigned(out, part);
	}
}

/* Not inet_ntop: the kernel ends other addresses in dotted form, the mapped and ISATAP ones. */
static void print_compressed_ipv6(const uint8_t *address, struct buffer *out)
{
	uint32_t third = load_u32(address + 8, true);
	bool dotted =
		(!load_u64(address, true) && third == 0xffff) || (third | 0x02000000) == 0x02005efe;
	size_t groups = dotted ? 6 : 8, gap = groups, gap_size = 1;

	for (size_t i = 0, zeros = 0; i < groups; i++) {
		zeros = load_u16(address + 2 * i, true) ? 0 : zeros + 1;
		if (zeros > gap_size) {
			gap_size = zeros;
			gap = i + 1 - zeros;
		}
	}
	for (size_t i = 0; i < groups; i += i == gap ? gap_size : 1) {
		if (i == gap)
			buffer_add_text(out, "::");
		else
			buffer_printf(out, "%s%x", i && i != gap + gap_size ? ":" : "",
				      load_u16(address + 2 * i, true));
	}
	if (dotted)
		buffer_printf(out, ":%u.%u.%u.%u", address[12], address[13], address[14],
			      address[15]);
}

static void print_ipv6(const char *letters, const uint8_t *address, struct buffer *out)
{
	if (letters[0] == 'I' && strchr(letters, 'c'))
		return print_compressed_ipv6(address, out);
	for (size_t i = 0; i < 16; i += 2) {
		if (i && letters[0] == 'I')
			buffer_add_char(out, ':');
		print_hex_bytes((struct bytes){address + i, 2}, '\0', out);
	}
}

static bool print_socket_address(const struct formats *formats, const char *letters,
				 struct bytes memory, struct buffer *out)
{
	struct cursor cursor = cursor_over(memory, formats->big_endian);
	unsigned family = cursor_u16(&cursor);
	bool port = strchr(letters, 'p'), flow = strchr(letters, 'f'), scope = strchr(letters, 's');

	if (memory.size < (family == FAMILY_INET6 ? 28 : family == FAMILY_INET ? 8 : 2))
		return false;
	if (family == FAMILY_INET) {
		print_ipv4(formats, letters, memory.data + 4, out);
	} else if (family == FAMILY_INET6) {
		buffer_fill(out, '[', port || flow || scope);
		print_ipv6(letters, memory.data + 8, out);
		buffer_fill(out, ']', port || flow || scope);
	} else {
		buffer_add_text(out, "(einval)");
		return true;
	}
	if (port) {
		buffer_add_char(out, ':');
		text_add_unsigned(out, load_u16(memory.data + 2, true));
	}
	if (family == FAMILY_INET6 && flow)
		buffer_printf(out, "/%u", load_u32(memory.data + 4, true) & 0x0fffffff);
	if (family == FAMILY_INET6 && scope)
		buffer_printf(out, "%%%u", load_u32(memory.data + 24, formats->big_endian));
	return true;
}

static bool print_ip(const struct formats *formats, const char *letters, struct bytes memory,
		     struct buffer *out)
{
	if (letters[1] == '4' && memory.size >= 4)
		print_ipv4(formats, letters, memory.data, out);
	else if (letters[1] == '6' && memory.size >= 16)
		print_ipv6(letters, memory.data, out);
	else
		return letters[1] == 'S' && print_socket_address(formats, letters, memory, out);
	return true;
}

static bool print_mac(const char *letters, struct bytes memory, struct buffer *out)
{
	uint8_t address[6];

	if (memory.size < sizeof(address))
		return false;
	for (size_t i = 0; i < sizeof(address); i++)
		address[i] = memory.data[letters[1] == 'R' ? sizeof(address) - 1 - i : i];
	const char *separator = letters[0] == 'm' ? "" : letters[1] == 'F' ? "-" : ":";

	print_hex_bytes((struct bytes){address, sizeof(address)}, *separator, out);
	return true;
}

static bool print_uuid(char style, struct bytes memory, struct buffer *out)
{
	static const uint8_t little_endian_order[8] = {3, 2, 1, 0, 5, 4, 7, 6};
	bool swapped = style == 'l' || style == 'L', upper = style == 'B' || style == 'L';

	if (memory.size < 16)
		return false;
	for (size_t i = 0; i < 16; i++) {
		buffer_fill(out, '-', i >= 4 && i <= 10 && i % 2 == 0);
		buffer_printf(out, upper ? "%02X" : "%02x",
			      memory.data[swapped && i < 8 ? little_endian_order[i] : i]);
	}
	return true;
}

/* The width is the number of bytes. */
static bool print_hex_run(const struct conversion *conversion, struct bytes memory,
			  struct buffer *out)
{
	char style = conversion->extension[1];
	const char *separator = style == 'C' ? ":" : style == 'D' ? "-" : style == 'N' ? "" : " ";
	size_t size = conversion->width < 0 ? 1 : (size_t)MIN(conversion->width, MAX_HEX_BYTES);

	if (size > memory.size)
		return false;
	print_hex_bytes((struct bytes){memory.data, size}, *separator, out);
	return true;
}

static bool print_physical_address(const struct formats *formats, struct bytes memory,
				   struct buffer *out)
{
	size_t size = memory.size >= 8 ? 8 : 4;

	if (memory.size < size)
		return false;
	buffer_printf(out, "0x%0*llx", (int)size * 2,
		      (unsigned long long)load_uint(memory.data, size, formats->big_endian));
	return true;
}

/* %pQ, our own extension: a probe's string, which is empty if reading it faulted. */
static bool print_probe_string(struct bytes memory, struct buffer *out)
{
	if (memory.size)
		buffer_printf(out, "\"%.*s\"", (int)memory.size, (const char *)memory.data);
	else
		buffer_add_text(out, "(fault)");
	return true;
}

bool pointer_print_memory(const struct formats *formats, const struct conversion *conversion,
			  struct bytes memory, struct buffer *out)
{
	const char *letters = conversion->extension;
	size_t start = out->size;
	bool known;

	switch (letters[0]) {
	case 'h':
		return print_hex_run(conversion, memory, out);
	case 'b':
		(letters[1] == 'l' ? print_bit_list : print_bitmap)(
			formats, memory, (size_t)MAX(conversion->width, 0), out);
		return true;
	case 'a':
		return print_physical_address(formats, memory, out);
	case 'Q':
		return print_probe_string(memory, out);
	case 'I':
	case 'i':
		known = print_ip(formats, letters, memory, out);
		break;
	case 'M':
	case 'm':
		known = print_mac(letters, memory, out);
		break;
	default:
		known = letters[0] == 'U' && print_uuid(letters[1], memory, out);
	}
	conversion_fit_text(conversion, start, out);
	return known;
}
