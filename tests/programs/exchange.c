/*
 * Two of these pass rising numbers to and fro over TCP, and mark each as "sent N" and "received N".
 *
 *     exchange PORT                  answers
 *     exchange PORT ADDRESS ROUNDS   calls
 */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PAUSE_MICROSECONDS 20000

static void mark(const char *what, uint32_t number)
{
	int fd = open("/sys/kernel/tracing/trace_marker", O_WRONLY);

	if (fd < 0 || dprintf(fd, "%s %u", what, number) < 0)
		err(EXIT_FAILURE, "trace_marker");
	close(fd);
}

static void send_number(int peer, uint32_t number)
{
	uint32_t word = htonl(number);

	mark("sent", number);
	if (write(peer, &word, sizeof(word)) != sizeof(word))
		err(EXIT_FAILURE, "cannot send");
}

/* Ends the program once the peer has closed. */
static uint32_t receive_number(int peer)
{
	uint32_t word;

	if (recv(peer, &word, sizeof(word), MSG_WAITALL) != sizeof(word))
		exit(EXIT_SUCCESS);
	mark("received", ntohl(word));
	return ntohl(word);
}

static _Noreturn void answer(int listener, const struct sockaddr_in *address)
{
	if (bind(listener, (const struct sockaddr *)address, sizeof(*address)) != 0 ||
	    listen(listener, 1) != 0)
		err(EXIT_FAILURE, "cannot listen");
	for (int peer = accept4(listener, NULL, NULL, SOCK_CLOEXEC);;)
		send_number(peer, receive_number(peer) + 1);
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 4)
		errx(2, "usage: exchange PORT [ADDRESS ROUNDS]");

	struct sockaddr_in address = {.sin_family = AF_INET,
				      .sin_port = htons(strtol(argv[1], NULL, 10))};
	int peer = socket(AF_INET, SOCK_STREAM, 0);

	if (argc == 2)
		answer(peer, &address);
	if (inet_pton(AF_INET, argv[2], &address.sin_addr) != 1 ||
	    connect(peer, (const struct sockaddr *)&address, sizeof(address)) != 0)
		err(EXIT_FAILURE, "cannot connect to %s", argv[2]);
	for (long round = 0; round < strtol(argv[3], NULL, 10); round++) {
		send_number(peer, 2 * round);
		receive_number(peer);
		usleep(PAUSE_MICROSECONDS);
	}
	return 0;
}
