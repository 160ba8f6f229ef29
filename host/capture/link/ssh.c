#include "host/capture/link/ssh.h"

#include "host/base/quantity.h"
#include "host/capture/link/launch.h"
#include "host/capture/link/spawned.h"

/* Cuts the port off [USER@]HOST[:PORT], and an IPv6 address's brackets. */
static bool split_destination(char *text, char **port, struct error *error)
{
	char *host = strrchr(text, '@') ? strrchr(text, '@') + 1 : text;
	char *bracket = *host == '[' ? strchr(host, ']') : NULL;
	char *colon = strchr(bracket ? bracket : host, ':');
	uint64_t number;

	*port = NULL;
	if (colon && !strchr(colon + 1, ':')) {
		*colon = '\0';
		*port = colon + 1;
		if (!parse_count(*port, &number) || !number || number > UINT16_MAX)
			return fail_usage(error, "'%s' is not a port", *port);
	}
	if (bracket) {
		*bracket = '\0';
		memmove(host, host + 1, strlen(host));
	}
	if (!*host || *text == '-')
		return fail_usage(error, "name a host, as in ssh://root@board");
	return true;
}

static bool open_ssh(struct transport *transport, struct link *link, struct error *error)
{
	AUTO_FREE char *host = duplicate_text(transport->rest);
	AUTO_FREE char *check = format_text("ssh ssh://%s", transport->rest);
	AUTO(buffer_free) struct buffer remote = {0};
	const char *client = getenv("TRACEWIRE_SSH");
	char *port;

	if (!split_destination(host, &port, error))
		return false;
	AUTO_FREE char *local = format_text("exec %s \"$@\"", client && *client ? client : "ssh");

	launch_add_command(&remote, transport->options);
	char *with_port[] = {"sh", "-c", local, "sh", "-T", "-p", port, host, buffer_text(&remote),
			     NULL};
	char *plain[] = {"sh", "-c", local, "sh", "-T", host, buffer_text(&remote), NULL};

	return launch_through(transport, port ? with_port : plain, check, link, error);
}

const struct transport_kind ssh_transport = {.init = spawned_init,
					     .open = open_ssh,
					     .advise = spawned_advise,
					     .release = spawned_release};
