#include "host/capture/link/transport.h"

#include "common/util.h"
#include "host/base/buffer.h"
#include "host/capture/link/adb.h"
#include "host/capture/link/keys.h"
#include "host/capture/link/serial.h"
#include "host/capture/link/sockets.h"
#include "host/capture/link/spawned.h"
#include "host/capture/link/ssh.h"

static const struct scheme {
	const char *prefix;
	const char *rest; /* as the user is told to write it; empty if nothing follows */
	const struct transport_kind *kind;
} schemes[] = {
	{"local", "", &local_transport},
	{"ssh://", "[USER@]HOST", &ssh_transport},
	{"serial://", "DEVICE[?baud=N]", &serial_transport},
	{"adb://", "[SERIAL]", &adb_transport},
	{"tcp://", "HOST[:PORT]", &tcp_transport},
	{"vsock://", "CID", &vsock_transport},
	{"vsock+unix://", "PATH", &hypervisor_transport},
	{"listen://", "[ADDR]:PORT", &listening_transport},
	{"exec:", "COMMAND", &exec_transport},
};

static const struct scheme *scheme_of(const char *address)
{
	for (const struct scheme *each = schemes; each < schemes + ARRAY_SIZE(schemes); each++) {
		size_t length = strlen(each->prefix);

		if (strncasecmp(address, each->prefix, length) == 0 &&
		    (*each->rest || !address[length]))
			return each;
	}
	return NULL;
}

static bool fail_with_schemes(struct error *error)
{
	AUTO(buffer_free) struct buffer forms = {0};

	for (size_t i = 0; i < ARRAY_SIZE(schemes); i++) {
		if (i)
			buffer_add_text(&forms, i + 1 < ARRAY_SIZE(schemes) ? ", " : " or ");
		buffer_printf(&forms, "%s%s", schemes[i].prefix, schemes[i].rest);
	}
	return fail_usage(error, "a target is %s", buffer_text(&forms));
}

bool transport_init(struct transport *transport, const struct target_options *options,
		    int command_stdout, struct error *error)
{
	const struct scheme *scheme = scheme_of(options->address);

	key_hide_from_children();
	if (!scheme)
		return fail_with_schemes(error);
	*transport = (struct transport){.kind = scheme->kind,
					.options = options,
					.rest = options->address + strlen(scheme->prefix),
					.command_stdout = command_stdout};
	return transport->kind->init(transport, error);
}

void transport_free(struct transport *transport)
{
	if (transport->kind)
		transport->kind->release(transport);
	*transport = (struct transport){0};
}
