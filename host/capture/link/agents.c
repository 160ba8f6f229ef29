#include "host/capture/link/agents.h"

#include <fnmatch.h>
#include <libgen.h>
#include <sys/utsname.h>

#include "host/base/memory.h"

/* The ARM agent needs a little-endian ARMv7, so other ARM machines keep their own names. */
static const struct {
	const char *machine, *arch;
} renamed_machines[] = {
	{"aarch64", "arm64"},
	{"armv[78]*l", "arm"},
	{"i?86", "i386"},
};

static const char *agent_arch(const char *machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(renamed_machines); i++)
		if (fnmatch(renamed_machines[i].machine, machine, 0) == 0)
			return renamed_machines[i].arch;
	return machine;
}

char *agent_find(const char *machine, struct error *error)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	struct utsname here;

	if (!program || uname(&here) != 0) {
		fail_errno(error, "cannot tell where tracewire is installed");
		return NULL;
	}
	const char *directory = dirname(program);
	const char *arch = agent_arch(machine ? machine : here.machine);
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
