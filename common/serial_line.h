/*
 * Carries a stream of bytes both ways over a serial port that damages, drops and adds bytes. Each
 * end runs this between its port and a socket, whose other side is an ordinary link.
 */
#pragma once

#include "common/serial_packet.h"

/* What an agent that serves a port answers to an empty line. */
#define SERIAL_BANNER "tracewire-agent serves this port"

enum {
	SERIAL_WINDOW = 32
};

struct serial_slot {
	uint16_t size;
	uint16_t turn; /* when sending: of its latest copy */
	bool is_held;  /* by the receiver */
	uint8_t data[SERIAL_PAYLOAD_MAX];
};

/* What is in flight for one host. */
struct serial_session {
	uint16_t id;
	uint16_t turn, heard_turn; /* each end numbers all that it sends */
	uint16_t answered_turn;	   /* our latest that the peer has heard */
	uint8_t oldest, next;	   /* the sequence numbers that we have sent and still keep */
	uint8_t expected;	   /* the next to deliver */
	uint16_t delivered;	   /* of that one's bytes */
	uint8_t trials;
	bool is_open, owes_reply;
	bool is_clean_in, is_clean_out;
	bool sent_end, got_end;
	uint64_t heard_at, sent_at;
	struct serial_slot sent[SERIAL_WINDOW], received[SERIAL_WINDOW];
};

/* The caller fills the first fields, and leaves the rest zero. */
struct serial_line {
	int port;
	int stream; /* -1 without a session; the line closes it */
	bool is_host;
	/* Gets each line of the console's own. May call serial_line_say. */
	void (*on_text)(struct serial_line *line, const char *text);
	/* At the agent: gives a new host's stream, or -1 to ignore that host. */
	int (*on_host)(void);

	struct serial_session session;
	struct serial_scanner scanner;
	uint8_t output[SERIAL_CODED_MAX];
	size_t output_size, output_written;
};

/* For a host, and for an agent that `on_host` has called. Takes the stream over. */
void serial_line_begin(struct serial_line *line, int stream, uint16_t id);
/* Waits briefly, and moves what it can. False if the port is gone. */
bool serial_line_serve(struct serial_line *line);
/* Both streams have ended, and all of both has arrived. */
bool serial_line_is_done(const struct serial_line *line);
/* Sends plain text, unless a packet is on its way out. */
void serial_line_say(struct serial_line *line, const char *text);
