#include "common/cpuset.h"

#include <ctype.h>
#include <stdio.h>

#include "common/util.h"

static const char *skip_blanks(const char *text)
{
	return text + strspn(text, " \t\r\n");
}

static int read_cpu(const char **text)
{
	const char *at = skip_blanks(*text);
	int cpu = isdigit((unsigned char)*at) ? 0 : -1;

	while (isdigit((unsigned char)*at) && cpu < MAX_CPUS)
		cpu = cpu * 10 + (*at++ - '0');
	*text = skip_blanks(at);
	return cpu < MAX_CPUS ? cpu : -1;
}

bool cpuset_parse(struct cpuset *set, const char *list)
{
	*set = (struct cpuset){0};
	for (list = skip_blanks(list); *list; list = skip_blanks(list + (*list == ','))) {
		int first = read_cpu(&list), last = first;

		if (*list == '-') {
			list++;
			last = read_cpu(&list);
		}
		if (first < 0 || last < first || (*list && *list != ','))
			return false;
		for (int cpu = first; cpu <= last; cpu++)
			cpuset_add(set, cpu);
	}
	return true;
}

bool cpuset_format(const struct cpuset *set, char *list, size_t size)
{
	size_t used = 0;

	list[0] = '\0';
	cpuset_for_each(cpu, set) {
		bool continues = cpuset_has(set, cpu - 1);

		if (continues && cpuset_has(set, cpu + 1))
			continue;
		const char *before = continues ? "-" : used ? "," : "";

		used += (size_t)snprintf(list + used, size - used, "%s%d", before, cpu);
		if (used >= size)
			return false;
	}
	return true;
}

int cpuset_next(const struct cpuset *set, int cpu)
{
	for (cpu++; cpu < MAX_CPUS; cpu = (cpu | 31) + 1) {
		uint32_t rest = set->words[cpu / 32] >> (cpu % 32);

		if (rest)
			return cpu + __builtin_ctz(rest);
	}
	return -1;
}

int cpuset_count(const struct cpuset *set)
{
	int count = 0;

	cpuset_for_each(cpu, set)
		count++;
	return count;
}

int cpuset_limit(const struct cpuset *set)
{
	int limit = 0;

	cpuset_for_each(cpu, set)
		limit = cpu + 1;
	return limit;
}

void cpuset_intersect(struct cpuset *set, const struct cpuset *other)
{
	for (size_t i = 0; i < ARRAY_SIZE(set->words); i++)
		set->words[i] &= other->words[i];
}
