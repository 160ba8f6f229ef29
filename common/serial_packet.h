/* The packets of a serial line, and how they are told from the console's own text. */
#pragma once

#include "common/cursor.h"

enum {
	SERIAL_PAYLOAD_MAX = 400,
	SERIAL_PLAIN_MAX = SERIAL_PAYLOAD_MAX + 17,
	SERIAL_CODED_MAX = 2 * SERIAL_PLAIN_MAX + 2,
	SERIAL_TEXT_MAX = 1024,
};

enum serial_flags {
	SERIAL_FROM_HOST = 1, /* so that a terminal's echo is not taken for the peer */
	SERIAL_OPENS = 2,     /* the host has heard nothing of this session yet */
	SERIAL_DATA = 4,      /* with no payload, it ends the stream */
	SERIAL_ASKS = 8,      /* for a packet in reply */
	SERIAL_IS_CLEAN = 16, /* a packet with every byte value in it has arrived whole */
	SERIAL_TRIAL = 32,    /* this is such a packet */
};

/* docs/protocol.md describes the fields. */
struct serial_packet {
	uint8_t flags;
	uint16_t session;
	uint16_t turn, heard_turn;
	uint8_t sequence, expected;
	uint32_t held;
	struct bytes payload;
};

/* Dense packets need all eight bits; the others are base64. Returns the size. */
size_t serial_packet_write(const struct serial_packet *packet, bool dense,
			   uint8_t out[SERIAL_CODED_MAX]);

/* All zero is new. */
struct serial_scanner {
	uint8_t opener; /* of the packet at hand; 0 between packets */
	size_t coded_size, text_size;
	uint8_t coded[SERIAL_CODED_MAX + SERIAL_TEXT_MAX];
	uint8_t plain[SERIAL_PLAIN_MAX];
	char text[SERIAL_TEXT_MAX + 1];
	struct serial_packet packet;
};

enum serial_find {
	SERIAL_FOUND_NOTHING,
	SERIAL_FOUND_PACKET,
	SERIAL_FOUND_TEXT, /* a line, which may be empty */
};

/* What it finds is in the scanner until the next call. */
enum serial_find serial_scan(struct serial_scanner *scanner, uint8_t byte);
/* From a kernel message's time on, such as "[   12.345678]"; NULL if the text has none. */
const char *kernel_message_in(const char *text);
