#include "common/serial_line.h"

#include <fcntl.h>
#include <sys/socket.h>

#include "common/util.h"
#include "tests/unit/unit.h"

enum {
	STREAM_SIZE = 30000
};

static const char message[] = "[   12.345678] usb 1-1: new device\r\n";

/* One end of a line, with the far sides of its port and of its stream. */
struct end {
	struct serial_line line;
	int cable, user;
	uint8_t sent[STREAM_SIZE], got[STREAM_SIZE + 1];
	size_t sent_size, got_size;
};

struct faults {
	unsigned one_in; /* bytes is changed, dropped or doubled; 0 is none */
	uint8_t mask;
	unsigned seed;
};

static void open_end(struct end *end, bool is_host, unsigned *seed)
{
	int port[2], stream[2];

	CU_ASSERT_FATAL(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, port) == 0);
	CU_ASSERT_FATAL(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, stream) == 0);
	*end = (struct end){.line = {.port = port[0], .stream = -1, .is_host = is_host},
			    .cable = port[1],
			    .user = stream[1]};
	serial_line_begin(&end->line, stream[0], 7);
	end->line.session.is_open = true;
	for (size_t i = 0; i < STREAM_SIZE; i++)
		end->sent[i] = (uint8_t)rand_r(seed);
}

static void carry(const struct end *from, const struct end *to, struct faults *faults)
{
	uint8_t in[16384], out[2 * sizeof(in)];
	ssize_t count = read(from->cable, in, sizeof(in));
	size_t size = 0;

	for (ssize_t i = 0; i < count; i++) {
		bool is_hit =
			faults->one_in && (unsigned)rand_r(&faults->seed) % faults->one_in == 0;

		for (int copies = is_hit ? rand_r(&faults->seed) % 3 : 1; copies; copies--)
			out[size++] =
				(is_hit ? (uint8_t)rand_r(&faults->seed) : in[i]) & faults->mask;
	}
	(void)!write(to->cable, out, size);
}

static void use(struct end *end)
{
	ssize_t count = read(end->user, end->got + end->got_size, sizeof(end->got) - end->got_size);

	end->got_size += (size_t)MAX(count, 0);
	if (end->sent_size == STREAM_SIZE)
		return;
	count = write(end->user, end->sent + end->sent_size, STREAM_SIZE - end->sent_size);
	end->sent_size += (size_t)MAX(count, 0);
	if (end->sent_size == STREAM_SIZE)
		shutdown(end->user, SHUT_WR);
}

/* Gives whether the agent found the port to be eight bits wide. */
static bool exchange_streams(struct faults faults)
{
	static struct end ends[2];

	open_end(&ends[0], true, &faults.seed);
	open_end(&ends[1], false, &faults.seed);
	for (int round = 0;
	     round < 4000 && !(ends[0].line.session.got_end && ends[1].line.session.got_end);
	     round++) {
		struct end *end = &ends[round % 2];

		use(end);
		CU_ASSERT_FATAL(serial_line_serve(&end->line));
		carry(end, &ends[1 - round % 2], &faults);
	}
	for (int i = 0; i < 2; i++) {
		use(&ends[i]);
		CU_ASSERT_EQUAL(ends[i].got_size, STREAM_SIZE);
		CU_ASSERT(memcmp(ends[i].got, ends[1 - i].sent, STREAM_SIZE) == 0);
		close(ends[i].cable);
		close(ends[i].user);
		close(ends[i].line.port);
		close(ends[i].line.stream);
	}
	return ends[1].line.session.is_clean_out;
}

TEST(a_clean_port_carries_dense_packets)
{
	CU_ASSERT(exchange_streams((struct faults){.mask = 0xff}));
}

TEST(a_port_of_seven_bits_carries_all_eight)
{
	CU_ASSERT_FALSE(exchange_streams((struct faults){.mask = 0x7f}));
}

TEST(both_streams_arrive_whole_whatever_bytes_are_damaged)
{
	for (unsigned seed = 1; seed <= 3; seed++)
		exchange_streams((struct faults){1500, 0xff, seed});
}

static void scan(struct serial_scanner *scanner, const void *data, size_t size, unsigned found[3])
{
	for (size_t i = 0; i < size; i++)
		found[serial_scan(scanner, ((const uint8_t *)data)[i])]++;
}

TEST(a_kernel_message_anywhere_in_a_packet_costs_neither)
{
	static struct serial_scanner scanner;
	uint8_t payload[256], coded[SERIAL_CODED_MAX];
	const struct serial_packet packet = {.sequence = 9, .payload = {payload, sizeof(payload)}};

	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = (uint8_t)i;
	for (int dense = 0; dense < 2; dense++) {
		size_t size = serial_packet_write(&packet, dense, coded);

		for (size_t cut = 1; cut < size; cut++) {
			unsigned found[3] = {0};

			scan(&scanner, coded, cut, found);
			scan(&scanner, message, strlen(message), found);
			CU_ASSERT_STRING_EQUAL(scanner.text, "[   12.345678] usb 1-1: new device");
			scan(&scanner, coded + cut, size - cut, found);
			CU_ASSERT_EQUAL(found[SERIAL_FOUND_TEXT], 1);
			CU_ASSERT_EQUAL_FATAL(found[SERIAL_FOUND_PACKET], 1);
			CU_ASSERT(memcmp(scanner.packet.payload.data, payload, sizeof(payload)) ==
				  0);
		}
	}
}
