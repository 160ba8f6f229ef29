#include "host/unwind/stack_end.h"

const char *stack_end_name(enum stack_end end)
{
	static const char *const names[STACK_END_COUNT] = {
		"complete",	   "max-stack", "dump-too-small", "no-image", "no-unwind-info",
		"bad-unwind-info", "gap",
	};

	return names[end];
}
