#include "agent/session/snapshot.h"

#include "agent/system/files.h"
#include "agent/target/descriptors.h"
#include "agent/target/images.h"
#include "agent/target/kernel_files.h"
#include "agent/target/maps.h"
#include "config.h"

static uint32_t modules_hash; /* of those that were last sent */

static void send_kernel_symbols(const struct scope *scope)
{
	modules_hash = kernel_modules_hash();
	kernel_modules_send(scope->start->maps || REQUEST_FIND(scope->request, set_tracer));
	if (scope->start->kallsyms)
		kernel_file_send(KERNEL_FILE(KALLSYMS), AT_FDCWD, "/proc/kallsyms");
}

void snapshot_follow_modules(const struct scope *scope)
{
	if (modules_hash != kernel_modules_hash())
		send_kernel_symbols(scope);
}

void snapshot_send(const struct scope *scope, bool all_names)
{
	const struct ids *traced = scope->system_wide ? NULL : &scope->pids;

	send_kernel_symbols(scope);
	/* An old buffer's pids may be other tasks' by now. */
	if (scope->start->extract)
		return;
	processes_send_names(all_names ? NULL : traced);
	if (CONFIG_PERF && scope->start->maps) {
		images_begin();
		if (!scope->is_command)
			maps_send(traced);
	}
	/* Last, since what changes before the recording starts is missed. */
	if (CONFIG_SYSCALLS && scope->start->descriptors)
		descriptors_send(scope);
}
