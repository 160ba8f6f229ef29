#include "common/serial_packet.h"

#include <mbedtls/base64.h>
#include <xxhash.h>

#include "common/util.h"

enum {
	OPENS_BASE64 = 0x1e,
	OPENS_DENSE = 0x1f,
	CLOSES = 0x17,
	ESCAPE = 0x10,
	ESCAPED_BIT = 0x40,
	HEADER_SIZE = 13,
	CHECKSUM_SIZE = 4,
};

/* Besides ours: line ends, XON and XOFF, and the byte that begins a telnet command. */
static bool needs_escape(uint8_t byte)
{
	static const uint8_t special[] = {OPENS_BASE64, OPENS_DENSE, CLOSES, ESCAPE, '\n',
					  '\r',		0x11,	     0x13,   0xff};

	return memchr(special, byte, sizeof(special));
}

static size_t write_plain(const struct serial_packet *packet, uint8_t *plain)
{
	size_t size = HEADER_SIZE + packet->payload.size;

	plain[0] = packet->flags;
	store_u16(plain + 1, packet->session, LITTLE_ENDIAN_ORDER);
	store_u16(plain + 3, packet->turn, LITTLE_ENDIAN_ORDER);
	store_u16(plain + 5, packet->heard_turn, LITTLE_ENDIAN_ORDER);
	plain[7] = packet->sequence;
	plain[8] = packet->expected;
	store_u32(plain + 9, packet->held, LITTLE_ENDIAN_ORDER);
	if (packet->payload.size)
		memcpy(plain + HEADER_SIZE, packet->payload.data, packet->payload.size);
	store_u32(plain + size, XXH32(plain, size, 0), LITTLE_ENDIAN_ORDER);
	return size + CHECKSUM_SIZE;
}

size_t serial_packet_write(const struct serial_packet *packet, bool dense,
			   uint8_t out[SERIAL_CODED_MAX])
{
	uint8_t plain[SERIAL_PLAIN_MAX];
	size_t plain_size = write_plain(packet, plain), size = 0;

	*out++ = dense ? OPENS_DENSE : OPENS_BASE64;
	if (!dense)
		mbedtls_base64_encode(out, SERIAL_CODED_MAX - 1, &size, plain, plain_size);
	for (size_t i = 0; dense && i < plain_size; i++) {
		bool escaped = needs_escape(plain[i]);

		if (escaped)
			out[size++] = ESCAPE;
		out[size++] = escaped ? plain[i] ^ ESCAPED_BIT : plain[i];
	}
	out[size] = CLOSES;
	return size + 2;
}

/* 0 if it cannot be a packet. */
static size_t decode(struct serial_scanner *scanner)
{
	const uint8_t *at = scanner->coded, *end = at + scanner->coded_size;
	size_t size = 0;

	if (scanner->opener == OPENS_BASE64)
		return mbedtls_base64_decode(scanner->plain, SERIAL_PLAIN_MAX, &size, at,
					     scanner->coded_size) == 0
			       ? size
			       : 0;
	for (; at < end && size < SERIAL_PLAIN_MAX; at++)
		scanner->plain[size++] = *at == ESCAPE && at + 1 < end ? *++at ^ ESCAPED_BIT : *at;
	return at == end ? size : 0;
}

static bool read_packet(struct serial_scanner *scanner)
{
	const uint8_t *plain = scanner->plain;
	size_t size = decode(scanner);

	if (size < HEADER_SIZE + CHECKSUM_SIZE)
		return false;
	size -= CHECKSUM_SIZE;
	scanner->packet =
		(struct serial_packet){.flags = plain[0],
				       .session = load_u16(plain + 1, LITTLE_ENDIAN_ORDER),
				       .turn = load_u16(plain + 3, LITTLE_ENDIAN_ORDER),
				       .heard_turn = load_u16(plain + 5, LITTLE_ENDIAN_ORDER),
				       .sequence = plain[7],
				       .expected = plain[8],
				       .held = load_u32(plain + 9, LITTLE_ENDIAN_ORDER),
				       .payload = {plain + HEADER_SIZE, size - HEADER_SIZE}};
	return XXH32(plain, size, 0) == load_u32(plain + size, LITTLE_ENDIAN_ORDER);
}

const char *kernel_message_in(const char *text)
{
	for (; (text = strchr(text, '[')); text++) {
		size_t length = strspn(text + 1, " 0123456789.");

		if (length > strlen(".345678") && text[1 + length] == ']')
			break;
	}
	return text;
}

/*
 * The kernel prints between any two bytes of a packet. If its time shows where the message began,
 * the packet is whole without it. Else only the printable end of what came is taken for text.
 */
static bool cut_out_message(struct serial_scanner *scanner)
{
	size_t end = scanner->coded_size, start = end;

	while (start && end - start < SERIAL_TEXT_MAX && scanner->coded[start - 1] >= ' ' &&
	       scanner->coded[start - 1] <= '~')
		start--;
	memcpy(scanner->text, scanner->coded + start, end - start);
	scanner->text[end - start] = '\0';
	const char *message = kernel_message_in(scanner->text);

	if (message) {
		scanner->coded_size = start + (size_t)(message - scanner->text);
		memmove(scanner->text, message, strlen(message) + 1);
		return true;
	}
	scanner->coded_size = start;
	/* Noise that turns a byte into a line end must not show as a message. */
	return strchr(scanner->text, ' ') && end - start > strlen("a few words");
}

static enum serial_find scan_text(struct serial_scanner *scanner, uint8_t byte)
{
	if (byte == '\n' || byte == '\r') {
		scanner->text[scanner->text_size] = '\0';
		scanner->text_size = 0;
		return SERIAL_FOUND_TEXT;
	}
	/* What is not text is the rest of a packet whose start was damaged. */
	if (byte != '\t' && (byte < ' ' || byte > '~'))
		scanner->text_size = 0;
	else if (scanner->text_size < SERIAL_TEXT_MAX)
		scanner->text[scanner->text_size++] = (char)byte;
	return SERIAL_FOUND_NOTHING;
}

enum serial_find serial_scan(struct serial_scanner *scanner, uint8_t byte)
{
	if (byte == OPENS_BASE64 || byte == OPENS_DENSE) {
		scanner->opener = byte;
		scanner->coded_size = 0;
		return SERIAL_FOUND_NOTHING;
	}
	if (!scanner->opener)
		return scan_text(scanner, byte);
	if (byte == '\n') {
		scanner->text_size = 0;
		return cut_out_message(scanner) ? SERIAL_FOUND_TEXT : SERIAL_FOUND_NOTHING;
	}
	if (byte == CLOSES || scanner->coded_size == sizeof(scanner->coded)) {
		bool is_whole = read_packet(scanner);

		scanner->opener = 0;
		return is_whole ? SERIAL_FOUND_PACKET : SERIAL_FOUND_NOTHING;
	}
	if (byte != '\r')
		scanner->coded[scanner->coded_size++] = byte;
	return SERIAL_FOUND_NOTHING;
}
