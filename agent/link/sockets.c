#include "agent/link/sockets.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include "agent/link/hosts.h"
#include "agent/system/files.h"
#include "agent/target/describe.h"
#include "common/secrets.h"
#include "common/socket.h"
#include "config.h"

enum {
	DIAL_TIMEOUT_MS = 1000
};

static struct {
	int listener; /* -1 when dialling out */
	struct address address;
	struct key key;
	uint64_t next_dial;
	int last_failure;
} sockets = {.listener = -1};

static bool parse_url(const char *url, struct error *error)
{
	bool vsock = starts_with(url, "vsock://");

	if (!vsock && !starts_with(url, "tcp://"))
		return fail_usage(
			error, "bad address '%s': write tcp://HOST:PORT or vsock://CID:PORT", url);
	if ((vsock && !CONFIG_LINK_VSOCK) || (!vsock && !CONFIG_LINK_TCP))
		return fail(error, "cannot use %s: rebuild the agent with CONFIG_LINK_%s", url,
			    vsock ? "VSOCK" : "TCP");
	return address_parse(&sockets.address, vsock, strchr(url, ':') + strlen("://"), error);
}

/* The kernel chooses the port if 0 was asked for. */
static unsigned listening_port(void)
{
	struct sockaddr_in6 place = {0}; /* sockaddr_in has its port at the same offset */
	socklen_t size = sizeof(place);

	if (sockets.address.vsock || getsockname(sockets.listener, (void *)&place, &size) != 0)
		return sockets.address.port;
	return ntohs(place.sin6_port);
}

/* Not through printf, whose buffers would leave the key on the stack for a dump to find. */
static void print_command(const char *url)
{
	char line[1024];
	char *key = line + strlen(KEY_VARIABLE "=");

	format_into(line, sizeof(line), KEY_VARIABLE "=%*s tracewire record -t %s\n",
		    KEY_TEXT_SIZE - 1, "", url);
	size_t length = strlen(line);

	key_format(&sockets.key, key);
	key[KEY_TEXT_SIZE - 1] = ' ';
	(void)!write(STDOUT_FILENO, line, length);
	explicit_bzero(line, sizeof(line));
}

static void announce(bool with_key)
{
	const struct address *address = &sockets.address;
	bool ipv6 = strchr(address->host, ':');
	tw_Target target;

	describe_target(&target);
	const char *host = address->host[0] ? address->host
			   : address->vsock ? "CID"
					    : target.hostname;
	const char *url = FORMAT("%s://%s%s%s:%u", address->vsock ? "vsock" : "tcp",
				 ipv6 ? "[" : "", host, ipv6 ? "]" : "", listening_port());

	dprintf(STDERR_FILENO, "tracewire-agent: listening on %s\n", url);
	if (with_key)
		print_command(url);
}

static int dial(struct error *error)
{
	int fd = socket_connect(&sockets.address, DIAL_TIMEOUT_MS, error);

	sockets.next_dial = clock_now() + SECOND;
	if (fd < 0 && error->code != sockets.last_failure)
		dprintf(STDERR_FILENO, "tracewire-agent: %s; trying again every second\n",
			error->text);
	sockets.last_failure = fd < 0 ? error->code : 0;
	return fd;
}

/* It dials only while there is no other link, once a second. */
static bool next_link(bool connected, struct link *link)
{
	struct error error;
	int fd = -1;

	if (sockets.listener >= 0)
		fd = socket_accept(sockets.listener, &error);
	else if (!connected && clock_now() >= sockets.next_dial)
		fd = dial(&error);
	return fd >= 0 && link_over_socket(link, fd, &sockets.key, true, &error);
}

bool sockets_open(const char *url, bool listening, const char *key_file, struct error *error)
{
	if (!parse_url(url, error))
		return false;
	if (!listening && !key_file)
		return fail_usage(
			error, "--connect needs --key-file; make one with `tracewire keygen FILE`");
	if (!(key_file ? key_load(&sockets.key, key_file, error)
		       : key_generate(&sockets.key, error)))
		return false;
	if (listening) {
		sockets.listener = socket_listen(&sockets.address, error);
		if (sockets.listener < 0)
			return false;
		announce(!key_file);
	}
	hosts_accept_from((struct link_source){sockets.listener, next_link});
	return true;
}
