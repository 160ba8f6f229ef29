#include "host/capture/link/transport.h"

#include "common/frame.h"
#include "host/base/quantity.h"
#include "host/base/text.h"
#include "host/capture/link/agents.h"
#include "host/capture/link/ssh.h"

static bool has_scheme(struct transport *transport, const char *scheme)
{
	const char *address = transport->options->address;

	if (strncasecmp(address, scheme, strlen(scheme)) != 0)
		return false;
	transport->rest = address + strlen(scheme);
	return true;
}

static bool parse_remote(struct transport *transport, bool vsock, struct error *error)
{
	struct address *address = &transport->endpoint.address;

	if (!address_parse(address, vsock, transport->rest, error))
		return false;
	if (!address->host[0])
		return fail_usage(error, "name the %s, or wait for its agent with listen://%s:%u",
				  vsock ? "guest's CID" : "host", vsock ? "vsock" : "",
				  address->port);
	return true;
}

static bool parse_hypervisor_socket(struct transport *transport, struct error *error)
{
	struct endpoint *endpoint = &transport->endpoint;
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
	return true;
}

static bool start_listening(struct transport *transport, struct error *error)
{
	struct endpoint *endpoint = &transport->endpoint;
	const char *rest = transport->rest;
	bool vsock = strcmp(rest, "vsock") == 0 || starts_with(rest, "vsock:");

	if (!address_parse(&endpoint->address, vsock, rest + (vsock ? strlen("vsock") : 0),
			   error) ||
	    !key_find(&endpoint->key, transport->options->key_file, error))
		return false;
	endpoint->listener = socket_listen(&endpoint->address, error);
	if (endpoint->listener < 0)
		return false;
	warn_user("waiting for an agent to call %s", transport->options->address);
	return true;
}

static bool init_socket(struct transport *transport, struct error *error)
{
	bool parsed;

	transport->kind = TRANSPORT_SOCKET;
	if (has_scheme(transport, "listen://"))
		return start_listening(transport, error);
	if (has_scheme(transport, "tcp://"))
		parsed = parse_remote(transport, false, error);
	else if (has_scheme(transport, "vsock://"))
		parsed = parse_remote(transport, true, error);
	else if (has_scheme(transport, "vsock+unix://"))
		parsed = parse_hypervisor_socket(transport, error);
	else
		return fail_usage(
			error,
			"a target is local, ssh://[USER@]HOST, tcp://HOST[:PORT], vsock://CID, vsock+unix://PATH, listen://[ADDR]:PORT or exec:COMMAND");
	return parsed && key_find(&transport->endpoint.key, transport->options->key_file, error);
}

bool transport_init(struct transport *transport, const struct target_options *options,
		    struct error *error)
{
	*transport = (struct transport){.options = options, .endpoint.listener = -1};
	key_hide_from_children();
	if (strcasecmp(options->address, "local") == 0)
		transport->kind = TRANSPORT_LOCAL;
	else if (has_scheme(transport, "ssh://"))
		transport->kind = TRANSPORT_SSH;
	else if (has_scheme(transport, "exec:"))
		transport->kind = TRANSPORT_EXEC;
	else
		return init_socket(transport, error);
	return true;
}

static bool spawn_local(struct transport *transport, int command_stdout, struct error *error)
{
	const char *chosen = transport->options->agent;
	AUTO_FREE char *agent = chosen ? duplicate_text(chosen) : agent_find(NULL, error);

	return agent && child_start(&transport->child, (char *[]){agent, "--stdio", NULL},
				    command_stdout, error);
}

bool transport_spawn(struct transport *transport, int command_stdout, struct link *link,
		     struct error *error)
{
	struct child *child = &transport->child;
	bool started;

	if (transport->kind == TRANSPORT_LOCAL)
		started = spawn_local(transport, command_stdout, error);
	else if (transport->kind == TRANSPORT_SSH)
		started = ssh_launch(child, transport->rest, transport->options, error);
	else
		started = child_start(child, (char *[]){"sh", "-c", (char *)transport->rest, NULL},
				      -1, error);
	if (started)
		link_over_pipes(link, take_fd(&child->from_fd), take_fd(&child->to_fd));
	return started;
}

void transport_advise(const struct transport *transport, struct error *error)
{
	const struct address *address = &transport->endpoint.address;

	if (error->code == EKEYREJECTED)
		fail(error,
		     "the agent has another key; give the one that it was started with, or printed, with --key-file or TRACEWIRE_KEY");
	else if (transport->endpoint.listener < 0)
		fail(error, "%s; is `tracewire-agent --listen %s://:%u` running there?",
		     error->text, address->vsock ? "vsock" : "tcp", address->port);
}

void transport_close(struct transport *transport)
{
	close_at(&transport->endpoint.listener);
	child_reap(&transport->child);
}
