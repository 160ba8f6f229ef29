#include "agent/scope.h"

#include "agent/failure.h"
#include "agent/link/serial.h"
#include "agent/system/files.h"
#include "agent/target/describe.h"
#include "config.h"

static bool choose_cpus(struct scope *scope, tw_Failure *failure)
{
	cpuset_parse(&scope->possible, scope->target.possible_cpus);
	cpuset_parse(&scope->online, scope->target.online_cpus);
	scope->cpus = scope->possible;
	if (!scope->start->cpus[0])
		return true;
	int asked =
		cpuset_parse(&scope->cpus, scope->start->cpus) ? cpuset_count(&scope->cpus) : -1;

	cpuset_intersect(&scope->cpus, &scope->possible);
	errno = EINVAL;
	return asked == cpuset_count(&scope->cpus) ||
	       refuse(failure, tw_Failure_Kind_BAD_CPUS, scope->start->cpus);
}

static bool choose_processes(struct scope *scope, tw_Failure *failure)
{
	struct cursor pids = cursor_over(scope->request->start->data, LITTLE_ENDIAN_ORDER);
	bool has_command = REQUEST_FIND(scope->request, command);

	while (cursor_left(&pids)) {
		int asked = (int)cursor_u32(&pids), pid = process_of(asked);

		errno = ESRCH;
		if (!process_is_running(pid) ||
		    (!ids_has(&scope->pids, pid) && !ids_add(&scope->pids, pid)))
			return refuse(failure, tw_Failure_Kind_NO_PROCESS, FORMAT("%d", asked));
	}
	scope->system_wide = scope->start->system_wide || (!scope->pids.count && !has_command);
	scope->is_command = !scope->system_wide && !scope->pids.count;
	if (!scope->start->trace_agent) {
		ids_add(&scope->excluded, getpid());
		if (CONFIG_LINK_SERIAL && serial_relay_pid())
			ids_add(&scope->excluded, serial_relay_pid());
		if (scope->start->exclude_pid)
			ids_add(&scope->excluded, (int)scope->start->exclude_pid);
	}
	return true;
}

bool scope_open(struct scope *scope, const struct request *request, tw_Failure *failure)
{
	*scope = (struct scope){.request = request, .start = &request->start->message.start};
	/* Unique, not secret, and with no wait for the random pool early in a boot. */
	scope->id = clock_read(CLOCK_REALTIME) ^ clock_now() << 32 ^ (uint64_t)getpid() << 12;
	describe_target(&scope->target);
	return choose_cpus(scope, failure) && choose_processes(scope, failure);
}

void scope_close(struct scope *scope)
{
	ids_free(&scope->pids);
	ids_free(&scope->excluded);
}

size_t scope_affordable_buffer(const struct scope *scope)
{
	char memory[256];

	READ_TEXT(AT_FDCWD, "/proc/meminfo", memory);
	uint64_t available = number_after(memory, "MemAvailable:") * KIB;
	uint64_t share = available / 4 * 3 / (uint64_t)MAX(cpuset_count(&scope->online), 1);

	return available ? (size_t)MIN(share, SIZE_MAX) : SIZE_MAX;
}

bool scope_has_ended(const struct scope *scope)
{
	for (size_t i = 0; i < scope->pids.count; i++) {
		if (scope->is_command || process_is_running(scope->pids.items[i]))
			return false;
	}
	return scope->pids.count;
}
