/* What comes from a serial port, and then a packet made of it, which must still be found. */
#include <stdlib.h>

#include "common/serial_packet.h"
#include "common/util.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct serial_packet packet = {.payload = {data, MIN(size, SERIAL_PAYLOAD_MAX)}};
	struct serial_scanner scanner = {0};
	enum serial_find found = SERIAL_FOUND_NOTHING;
	uint8_t coded[SERIAL_CODED_MAX];
	size_t coded_size = serial_packet_write(&packet, size % 2, coded);

	for (size_t i = 0; i < size; i++) {
		if (serial_scan(&scanner, data[i]) == SERIAL_FOUND_TEXT &&
		    strlen(scanner.text) > SERIAL_TEXT_MAX)
			abort();
	}
	for (size_t i = 0; i < coded_size; i++)
		found = serial_scan(&scanner, coded[i]);
	if (found != SERIAL_FOUND_PACKET || scanner.packet.payload.size != packet.payload.size ||
	    (size && memcmp(scanner.packet.payload.data, data, packet.payload.size) != 0))
		abort();
	return 0;
}
