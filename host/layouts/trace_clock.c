#include "host/layouts/trace_clock.h"

#include <string.h>

#include "common/util.h"

enum {
	USER_HZ = 100
};

/* Any other, such as counter, x86-tsc, ppc-tb or s390-tod, is in units of its own. */
static const struct trace_clock {
	const char *name;
	uint64_t rate;
	bool follows_agent;
} clocks[] = {
	{"", SECOND, true}, /* not recorded */
	{"local", SECOND, true},    {"global", SECOND, true},	 {"perf", SECOND, true},
	{"mono", SECOND, true},	    {"mono_raw", SECOND, true},	 {"boot", SECOND, true},
	{"tai", SECOND, false},	    {"tsc2nsec", SECOND, false}, /* trace-cmd's name for x86-tsc
								    with its rate */
	{"uptime", USER_HZ, false},
};

static struct trace_clock find_clock(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (strcmp(clocks[i].name, name) == 0)
			return clocks[i];
	}
	return (struct trace_clock){name, 0, false};
}

uint64_t trace_clock_rate(const char *name)
{
	return find_clock(name).rate;
}

bool trace_clock_follows_agent(const char *name)
{
	return find_clock(name).follows_agent;
}
