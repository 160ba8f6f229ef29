#include "host/layouts/counter_names.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

static const struct {
	const char *name, *other_name;
	uint32_t type, config;
} counters[] = {
	{"cpu-clock", NULL, SOFTWARE(CPU_CLOCK)},
	{"task-clock", NULL, SOFTWARE(TASK_CLOCK)},
	{"page-faults", "faults", SOFTWARE(PAGE_FAULTS)},
	{"minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN)},
	{"major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ)},
	{"context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES)},
	{"cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS)},
	{"alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS)},
	{"emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS)},
	{"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
	{"instructions", NULL, HARDWARE(INSTRUCTIONS)},
	{"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
	{"branch-misses", NULL, HARDWARE(BRANCH_MISSES)},
	{"cache-references", NULL, HARDWARE(CACHE_REFERENCES)},
	{"cache-misses", NULL, HARDWARE(CACHE_MISSES)},
	{"bus-cycles", NULL, HARDWARE(BUS_CYCLES)},
	{"ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES)},
	{"stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
	{"stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
};

/* In the order of the kernel's cache ids, and of its operations with each result. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
				     "iTLB",	  "branch",    "node"};
static const char *const accesses[] = {"loads",	       "load-misses", "stores",
				       "store-misses", "prefetches",  "prefetch-misses"};

static bool lookup_cache(const char *name, tw_PerfAttr *attr)
{
	for (unsigned cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		size_t length = strlen(caches[cache]);

		if (strncasecmp(name, caches[cache], length) != 0 || name[length] != '-')
			continue;
		for (unsigned access = 0; access < ARRAY_SIZE(accesses); access++) {
			if (strcasecmp(name + length + 1, accesses[access]) == 0) {
				attr->type = PERF_TYPE_HW_CACHE;
				attr->config = cache | (access / 2) << 8 | (access % 2) << 16;
				return true;
			}
		}
	}
	return false;
}

static bool lookup_raw(const char *name, tw_PerfAttr *attr)
{
	if (name[0] != 'r')
		return false;
	const char *digits = name + (starts_with(name, "r0x") ? 3 : 1);
	size_t count = strspn(digits, "0123456789abcdefABCDEF");

	if (!count || count > 16 || digits[count])
		return false;
	attr->type = PERF_TYPE_RAW;
	attr->config = strtoull(digits, NULL, 16);
	return true;
}

bool counter_lookup(const char *name, tw_PerfAttr *attr)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		if (strcasecmp(name, counters[i].name) == 0 ||
		    (counters[i].other_name && strcasecmp(name, counters[i].other_name) == 0)) {
			attr->type = counters[i].type;
			attr->config = counters[i].config;
			return true;
		}
	}
	return lookup_cache(name, attr) || lookup_raw(name, attr);
}

void counter_name(const tw_PerfAttr *attr, char *name, size_t size)
{
	snprintf(name, size, "pmu%" PRIu32 "/config=%#" PRIx64 "/", attr->type, attr->config);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		if (attr->type == counters[i].type && attr->config == counters[i].config)
			copy_text(name, size, counters[i].name);
	}
}

void counter_names(struct buffer *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		buffer_add(names, counters[i].name, strlen(counters[i].name) + 1);
	for (size_t cache = 0; cache < ARRAY_SIZE(caches); cache++) {
		for (size_t access = 0; access < ARRAY_SIZE(accesses); access++) {
			buffer_printf(names, "%s-%s", caches[cache], accesses[access]);
			buffer_add_char(names, '\0');
		}
	}
}

bool counter_is_clock(const tw_PerfAttr *attr)
{
	return attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
}
