#include "host/capture/link/sockets.h"

#include "common/frame.h"
#include "host/base/quantity.h"
#include "host/base/text.h"
#include "host/capture/link/keys.h"

static struct endpoint *new_endpoint(struct transport *transport)
{
	struct endpoint *endpoint = NEW(struct endpoint);

	endpoint->listener = -1;
	transport->state = endpoint;
	return endpoint;
}

/* Once its address is known. */
static bool finish_endpoint(struct transport *transport, struct error *error)
{
	struct endpoint *endpoint = transport->state;

	if (endpoint->address.vsock)
		transport->vsock_cid = endpoint->address.host;
	return key_find(&endpoint->key, transport->options->key_file, error);
}

static bool parse_remote(struct transport *transport, bool vsock, struct error *error)
{
	struct address *address = &new_endpoint(transport)->address;

	if (!address_parse(address, vsock, transport->rest, error))
		return false;
	if (!address->host[0])
		return fail_usage(error, "name the %s, or wait for its agent with listen://%s:%u",
				  vsock ? "guest's CID" : "host", vsock ? "vsock" : "",
				  address->port);
	return finish_endpoint(transport, error);
}

static bool parse_hypervisor_socket(struct transport *transport, struct error *error)
{
	struct endpoint *endpoint = new_endpoint(transport);
	AUTO_FREE char *path = duplicate_text(transport->rest);
	char *colon = strrchr(path, ':');
	uint64_t port;

	if (colon && parse_count(colon + 1, &port) && port <= UINT32_MAX)
		*colon = '\0';
	else
		port = DEFAULT_PORT;
	endpoint->address = (struct address){.vsock = true, .port = (uint32_t)port};
	if (!*path || !COPY_TEXT(endpoint->unix_path, path))
		return fail_usage(error, "the socket's path must have 1 to %zu characters",
				  sizeof(endpoint->unix_path) - 1);
	return finish_endpoint(transport, error);
}

static bool start_listening(struct transport *transport, struct error *error)
{
	struct endpoint *endpoint = new_endpoint(transport);
	const char *rest = transport->rest;
	bool vsock = strcmp(rest, "vsock") == 0 || starts_with(rest, "vsock:");

	if (!address_parse(&endpoint->address, vsock, rest + (vsock ? strlen("vsock") : 0),
			   error) ||
	    !finish_endpoint(transport, error))
		return false;
	endpoint->listener = socket_listen(&endpoint->address, error);
	if (endpoint->listener < 0)
		return false;
	warn_user("waiting for an agent to call %s", transport->options->address);
	return true;
}

static bool parse_tcp(struct transport *transport, struct error *error)
{
	return parse_remote(transport, false, error);
}

static bool parse_vsock(struct transport *transport, struct error *error)
{
	return parse_remote(transport, true, error);
}

static struct dial *dial(struct transport *transport, int timeout_ms, struct error *error)
{
	return dial_start(transport->state, timeout_ms, error);
}

static void advise(struct transport *transport, struct error *error)
{
	const struct endpoint *endpoint = transport->state;
	const struct address *address = &endpoint->address;

	if (error->code == EKEYREJECTED)
		fail(error,
		     "the agent has another key; give the one that it was started with, or printed, with --key-file or TRACEWIRE_KEY");
	else if (endpoint->listener < 0)
		fail(error, "%s; is `tracewire-agent --listen %s://:%u` running there?",
		     error->text, address->vsock ? "vsock" : "tcp", address->port);
}

static void release(struct transport *transport)
{
	struct endpoint *endpoint = transport->state;

	close_at(&endpoint->listener);
	free(endpoint);
}

const struct transport_kind tcp_transport = {
	.init = parse_tcp, .dial = dial, .advise = advise, .release = release};
const struct transport_kind vsock_transport = {
	.init = parse_vsock, .dial = dial, .advise = advise, .release = release};
const struct transport_kind hypervisor_transport = {
	.init = parse_hypervisor_socket, .dial = dial, .advise = advise, .release = release};
const struct transport_kind listening_transport = {
	.init = start_listening, .dial = dial, .advise = advise, .release = release};
