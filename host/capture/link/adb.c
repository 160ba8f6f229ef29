#include "host/capture/link/adb.h"

#include "host/capture/link/launch.h"
#include "host/capture/link/spawned.h"

static bool open_adb(struct transport *transport, struct link *link, struct error *error)
{
	char *serial = (char *)transport->rest;
	AUTO_FREE char *check = format_text("adb%s%s shell", *serial ? " -s " : "", serial);
	AUTO(buffer_free) struct buffer remote = {0};

	launch_add_command(&remote, transport->options);
	/* Without a terminal, -T, the shell passes every byte as it is. */
	char *chosen[] = {"adb", "-s", serial, "shell", "-T", buffer_text(&remote), NULL};
	char *only[] = {"adb", "shell", "-T", buffer_text(&remote), NULL};

	return launch_through(transport, *serial ? chosen : only, check, link, error);
}

const struct transport_kind adb_transport = {.init = spawned_init,
					     .open = open_adb,
					     .advise = spawned_advise,
					     .release = spawned_release};
