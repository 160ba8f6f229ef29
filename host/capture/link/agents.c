#include "host/capture/link/agents.h"

#include <libgen.h>
#include <sys/utsname.h>

#include "common/heap_calls.h"
#include "host/base/memory.h"
#include "host/layouts/architectures.h"

static const char *board_of(const char *machine, struct utsname *here)
{
	uname(here);
	return machine_agent_name(machine ? machine : here->machine);
}

/* What was built for this machine may need its libraries, so it serves only if `native`. */
static char *find_built(const char *name, const char *board, bool native)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	const char *directory = program ? dirname(program) : "/proc/self/exe";
	char *places[] = {
		native ? format_text("%s/%s", directory, name) : NULL,
		format_text("%s/../lib/tracewire/qemu-%s/%s", directory, board, name),
		format_text("%s/../qemu-%s/%s", directory, board, name),
		native ? format_text("%s/../lib/tracewire/host/%s", directory, name) : NULL,
		native ? format_text("%s/../host/%s", directory, name) : NULL,
	};
	char *found = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		if (!found && places[i] && access(places[i], R_OK) == 0)
			found = TAKE(places[i]);
		free(places[i]);
	}
	return found;
}

char *agent_find(const char *machine, struct error *error)
{
	struct utsname here;
	const char *board = board_of(machine, &here);
	char *found = find_built("tracewire-agent", board, !machine);

	if (!found)
		fail(error,
		     "no agent for %s is installed; build one with `make BOARD=qemu-%s`, or name one with --agent",
		     board, board);
	return found;
}

char *heap_library_find(const char *machine, struct error *error)
{
	struct utsname here;
	const char *board = board_of(machine, &here);
	char *found = find_built(HEAP_LIBRARY_NAME, board,
				 strcmp(board, machine_agent_name(here.machine)) == 0);

	if (!found)
		fail(error,
		     "no heap library for %s is installed; build one with `make BOARD=qemu-%s`",
		     board, board);
	return found;
}
