#include "agent/ftrace/kernel_stacks.h"

#include "agent/arch/arch.h"
#include "agent/system/files.h"
#include "agent/target/kernel_files.h"
#include "common/perf_flags.h"

static bool is_needed(const struct instances *instances, const char *system,
		      const tw_AddTracepoint *wanted)
{
	const tw_PerfAttr *attr = &wanted->attr;

	/* Probes and system calls give perf real registers. Sampling is meant to cost less. */
	return !arch_perf_walks_from_tracepoints(instances->scope->target.machine) &&
	       attr->sample_type & PERF_SAMPLE_CALLCHAIN && attr->sample_period <= 1 &&
	       !(attr->flags & ATTR_FREQ) && strcmp(system, "syscalls") != 0 &&
	       !strstr(system, "probe");
}

bool kernel_stacks_enable(struct instances *instances, const char *system, const char *name,
			  const tw_AddTracepoint *wanted, tw_Failure *failure)
{
	struct buffer *buffer = &instances->buffers[FOR_KERNEL_STACKS];

	if (!is_needed(instances, system, wanted) ||
	    !file_exists(instances->tracefs, "options/stacktrace"))
		return true;
	if (!buffer->exists) {
		if (!instance_for(instances, FOR_KERNEL_STACKS, failure) ||
		    !instance_set(instances, buffer, "options/stacktrace", "1", failure))
			return false;
		buffer->about.role = tw_Buffer_Role_KERNEL_STACKS;
		kernel_file_send(
			&(tw_KernelFile){.kind = tw_KernelFile_Kind_EVENT_FORMAT, .name = "ftrace"},
			instances->tracefs, "events/ftrace/kernel_stack/format");
	}
	/* The event's own set-up comes next, and says what is wrong with it or its filter. */
	if (!wanted->filter[0] ||
	    write_text(buffer->dir, FORMAT("events/%s/%s/filter", system, name), wanted->filter))
		write_text(buffer->dir, FORMAT("events/%s/%s/enable", system, name), "1");
	return true;
}
