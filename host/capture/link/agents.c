#include "host/capture/link/agents.h"

#include <libgen.h>
#include <sys/utsname.h>

#include "host/base/memory.h"
#include "host/layouts/architectures.h"

char *agent_find(const char *machine, struct error *error)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	struct utsname here;

	if (!program || uname(&here) != 0) {
		fail_errno(error, "cannot tell where tracewire is installed");
		return NULL;
	}
	const char *directory = dirname(program);
	const char *arch = machine_agent_name(machine ? machine : here.machine);
	char *places[] = {
		/* The agent beside this program may need this machine's libraries. */
		machine ? NULL : format_text("%s/tracewire-agent", directory),
		format_text("%s/../lib/tracewire/qemu-%s/tracewire-agent", directory, arch),
		format_text("%s/../qemu-%s/tracewire-agent", directory, arch),
		machine ? NULL : format_text("%s/../host/tracewire-agent", directory),
	};
	char *found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!found && places[i] && access(places[i], R_OK) == 0)
			found = TAKE(places[i]);
		free(places[i]);
	}
	if (!found)
		fail(error,
		     "no agent for %s is installed; build one with `make BOARD=qemu-%s`, or name one with --agent",
		     arch, arch);
	return found;
}
