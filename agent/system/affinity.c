#include "agent/system/affinity.h"

#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "agent/system/files.h"
#include "common/cpuset.h"
#include "common/util.h"

enum {
	LONGEST_VISIT_MS = 1000
};

struct mask {
	cpu_set_t sets[MAX_CPUS / CPU_SETSIZE];
};

static struct mask first_mask;
static bool has_moved;

static bool get_mask(struct mask *mask)
{
	return sched_getaffinity(0, sizeof(*mask), mask->sets) == 0;
}

static bool set_mask(pid_t pid, const struct mask *mask)
{
	return sched_setaffinity(pid, sizeof(*mask), mask->sets) == 0;
}

/* True if it had any. */
static bool remove_isolated(struct mask *mask)
{
	static const char *const lists[] = {"/sys/devices/system/cpu/isolated",
					    "/sys/devices/system/cpu/nohz_full",
					    "/sys/fs/cgroup/cpuset.cpus.isolated"};
	bool had_any = false;

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		char list[2048];
		struct cpuset isolated;

		if (!READ_TEXT(AT_FDCWD, lists[i], list) || !cpuset_parse(&isolated, list))
			continue;
		cpuset_for_each(cpu, &isolated) {
			had_any |= CPU_ISSET_S((size_t)cpu, sizeof(*mask), mask->sets);
			CPU_CLR_S((size_t)cpu, sizeof(*mask), mask->sets);
		}
	}
	return had_any;
}

static bool all_but_isolated(struct mask *mask)
{
	memset(mask, 0xff, sizeof(*mask));
	return remove_isolated(mask);
}

bool affinity_finds_isolated_cpus(void)
{
	struct mask unused;

	return all_but_isolated(&unused);
}

void affinity_leave_isolated_cpus(void)
{
	get_mask(&first_mask);
	struct mask mask = first_mask;

	has_moved = remove_isolated(&mask);
	/* The kernel refuses an empty mask. */
	if (has_moved && !set_mask(0, &mask) && all_but_isolated(&mask))
		set_mask(0, &mask);
}

void affinity_restore(void)
{
	if (has_moved)
		set_mask(0, &first_mask);
}

/* A task that waits for its only CPU can be moved off it only by another. */
static pid_t start_rescuer(const struct mask *home)
{
	pid_t agent = getpid(), rescuer = fork();

	if (rescuer != 0)
		return rescuer;
	while (poll(NULL, 0, LONGEST_VISIT_MS) <= 0 && getppid() == agent)
		set_mask(agent, home);
	_exit(0);
}

void affinity_visit(int cpu, void (*work)(int), int argument)
{
	struct mask home, only = {0};

	if (!get_mask(&home) || !CPU_ISSET_S((size_t)cpu, sizeof(home), home.sets))
		return;
	pid_t rescuer = start_rescuer(&home);

	if (rescuer < 0)
		return;
	CPU_SET_S((size_t)cpu, sizeof(only), only.sets);
	if (set_mask(0, &only))
		work(argument);
	set_mask(0, &home);
	kill(rescuer, SIGKILL);
	waitpid(rescuer, NULL, 0);
}
