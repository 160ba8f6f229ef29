#include "agent/target/hotplug.h"

#include "agent/system/files.h"

/* This file goes away with its CPU. Once it has been read, only that makes a poll report it. */
void hotplug_watch(struct hotplug *hotplug, int cpu)
{
	char first;

	if (!hotplug->witnesses || cpu >= hotplug->cpu_limit)
		return;
	int *fd = &hotplug->witnesses[cpu].fd;

	close_at(fd);
	*fd = open(FORMAT("/sys/devices/system/cpu/cpu%d/topology/core_id", cpu),
		   O_RDONLY | O_CLOEXEC);
	if (*fd >= 0 && read(*fd, &first, 1) != 1)
		close_at(fd);
}

bool hotplug_open(struct hotplug *hotplug, const struct scope *scope)
{
	int limit = cpuset_limit(&scope->possible);

	hotplug->witnesses = calloc((size_t)limit, sizeof(*hotplug->witnesses));
	while (hotplug->witnesses && hotplug->cpu_limit < limit)
		hotplug->witnesses[hotplug->cpu_limit++].fd = -1;
	cpuset_for_each(cpu, &scope->online)
		hotplug_watch(hotplug, cpu);
	return hotplug->witnesses;
}

void hotplug_remove_departed(struct hotplug *hotplug, struct cpuset *cpus)
{
	if (!hotplug->cpu_limit || poll(hotplug->witnesses, (nfds_t)hotplug->cpu_limit, 0) <= 0)
		return;
	for (int cpu = 0; cpu < hotplug->cpu_limit; cpu++) {
		if (hotplug->witnesses[cpu].revents) {
			close_at(&hotplug->witnesses[cpu].fd);
			cpuset_remove(cpus, cpu);
		}
	}
}

void hotplug_close(struct hotplug *hotplug)
{
	while (hotplug->cpu_limit)
		close_at(&hotplug->witnesses[--hotplug->cpu_limit].fd);
	free(TAKE(hotplug->witnesses));
}
