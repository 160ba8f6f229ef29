#pragma once

/* Watches for CPUs that go offline. */

#include <poll.h>

#include "agent/scope.h"

/*
 * Notices a CPU that has been offline, however briefly, as all but one are in a suspend. The kernel
 * then ends that CPU's perf events without a word. All zero watches nothing.
 */
struct hotplug {
	struct pollfd *witnesses; /* by CPU */
	int cpu_limit;
};

bool hotplug_open(struct hotplug *hotplug, const struct scope *scope);
/* For a CPU that has come online. */
void hotplug_watch(struct hotplug *hotplug, int cpu);
/* Takes out of the set each CPU that has gone offline since it was watched, even if it is back. */
void hotplug_remove_departed(struct hotplug *hotplug, struct cpuset *cpus);
void hotplug_close(struct hotplug *hotplug);
