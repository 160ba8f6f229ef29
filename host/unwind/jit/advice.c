#include "host/unwind/jit/advice.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "host/base/text.h"
#include "host/images/catalog.h"

enum {
	HOT_PERCENT = 5
};

static const struct {
	const char *files[2]; /* that such a process maps */
	const char *remedy;
} runtimes[RUNTIME_COUNT] = {
	[RUNTIME_UNKNOWN] = {{NULL}, "have the runtime write /tmp/perf-PID.map or a jitdump file"},
	[RUNTIME_JAVA] =
		{{"*/libjvm.so*"},
		 "run java with -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit, or call `jcmd PID Compiler.perfmap` before the recording ends"},
	[RUNTIME_DOTNET] = {{"*/libcoreclr.so*"}, "run .NET with DOTNET_PerfMapEnabled=1"},
	[RUNTIME_NODE] = {{"*/node", "*/libnode.so*"},
			  "run node with --perf-basic-prof, or with --perf-prof for lines too"},
	[RUNTIME_PYTHON] = {{"*/python3*", "*/libpython3*"}, "run python with -X perf"},
};

/* The first that fits: a program may embed Python, or lie in its folder. */
static enum runtime runtime_of(const struct address_space *space)
{
	for (enum runtime runtime = RUNTIME_UNKNOWN + 1; runtime < RUNTIME_COUNT; runtime++) {
		const char *const *files = runtimes[runtime].files;

		vector_for_each(mapping, &space->mappings) {
			const char *name = strrchr(mapping->file->path, '/') ?: "";

			if (fnmatch(files[0], name, 0) == 0 ||
			    (files[1] && fnmatch(files[1], name, 0) == 0))
				return runtime;
		}
	}
	return RUNTIME_UNKNOWN;
}

static bool has_nameless_code(const struct namer *namer)
{
	for (size_t i = 0; i < namer->frames.count; i++) {
		const struct stack_frame *frame = namer->frames.items[i];

		if (!frame->function && frame->module &&
		    (strcmp(frame->module, ANONYMOUS_MODULE_NAME) == 0 ||
		     starts_with(frame->module, "[anon:")))
			return true;
	}
	return false;
}

void jit_advice_count(struct jit_advice *advice, const struct record *record,
		      const struct namer *namer)
{
	advice->total++;
	if (!namer->images->jit.by_pid.count || !record->space || !has_nameless_code(namer))
		return;
	if (advice->generation != record->space->generation)
		advice->runtime = runtime_of(record->space);
	advice->generation = record->space->generation;
	advice->nameless[advice->runtime]++;
}

void jit_advice_print(const struct jit_advice *advice)
{
	for (enum runtime runtime = 0; runtime < RUNTIME_COUNT; runtime++)
		if (advice->nameless[runtime] * 100 > advice->total * HOT_PERCENT)
			warn_user("%" PRIu64 " of %" PRIu64
				  " stacks have generated code without names; %s",
				  advice->nameless[runtime], advice->total,
				  runtimes[runtime].remedy);
}
