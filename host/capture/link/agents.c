#include "host/capture/link/agents.h"

#include <libgen.h>
#include <sys/utsname.h>

#include "common/cursor.h"
#include "common/heap_calls.h"
#include "host/base/memory.h"
#include "host/layouts/architectures.h"

static const char *own_machine(struct utsname *here)
{
	uname(here);
	return machine_with_byte_order(here->machine, NATIVE_ORDER);
}

/* What was built for this machine may need its libraries, so it serves only if `native`. */
static char *find_built(const char *name, const char *board, bool native)
{
	AUTO_FREE char *program = realpath("/proc/self/exe", NULL);
	const char *directory = program ? dirname(program) : "/proc/self/exe";
	char *places[] = {
		native ? format_text("%s/%s", directory, name) : NULL,
		board ? format_text("%s/../lib/tracewire/qemu-%s/%s", directory, board, name)
		      : NULL,
		board ? format_text("%s/../qemu-%s/%s", directory, board, name) : NULL,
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
	const char *name = machine ?: own_machine(&here), *board = machine_agent_name(name);
	char *found = find_built("tracewire-agent", board, !machine);

	if (!found && !board)
		fail(error,
		     "no board's agent runs on %s; build one with `make agent CROSS_COMPILE=...`, and name it with --agent",
		     name);
	else if (!found)
		fail(error,
		     "no agent for %s is installed; build one with `make BOARD=qemu-%s`, or name one with --agent",
		     board, board);
	return found;
}

char *heap_library_find(const char *machine, struct error *error)
{
	struct utsname here;
	const char *own = own_machine(&here), *name = machine ?: own;
	const char *board = machine_agent_name(name);
	char *found = find_built(HEAP_LIBRARY_NAME, board, strcmp(name, own) == 0);

	if (!found && !board)
		fail(error, "no board's heap library runs on %s", name);
	else if (!found)
		fail(error,
		     "no heap library for %s is installed; build one with `make BOARD=qemu-%s`",
		     board, board);
	return found;
}
