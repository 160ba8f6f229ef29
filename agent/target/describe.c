#include "agent/target/describe.h"

#include <sched.h>
#include <sys/personality.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "agent/arch/arch.h"
#include "agent/system/files.h"
#include "common/elf_identity.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"

enum {
	CLOCK_TRIES = 4
};

static void name_kernel(tw_Target *target)
{
	/* Under linux32 a 64-bit kernel claims to be a 32-bit one. */
	unsigned long persona = (unsigned long)personality(0xffffffff);
	struct utsname names = {0};

	personality(persona & ~(unsigned long)PER_MASK);
	uname(&names);
	personality(persona);
	COPY_TEXT(target->machine, names.machine);
	COPY_TEXT(target->kernel, names.release);
	COPY_TEXT(target->hostname, names.nodename);
	bool wide = sizeof(long) == 8 || strstr(names.machine, "64") ||
		    strcmp(names.machine, "s390x") == 0;

	target->long_size = wide ? 8 : 4;
}

static void identify_kernel(tw_Target *target)
{
	AUTO_CLOSE int fd = open("/sys/kernel/notes", O_RDONLY | O_CLOEXEC);
	uint8_t notes[4096];
	char boot_id[64];
	ssize_t size = fd < 0 ? 0 : read_fully(fd, notes, sizeof(notes));
	struct bytes id =
		elf_notes_build_id((struct bytes){notes, (size_t)MAX(size, 0)}, NATIVE_ORDER);

	target->kernel_build_id.size =
		(pb_size_t)MIN(id.size, sizeof(target->kernel_build_id.bytes));
	if (id.size)
		memcpy(target->kernel_build_id.bytes, id.data, target->kernel_build_id.size);
	READ_TEXT(AT_FDCWD, "/proc/sys/kernel/random/boot_id", boot_id);
	target->boot_id.size = (pb_size_t)strnlen(boot_id, sizeof(target->boot_id.bytes));
	memcpy(target->boot_id.bytes, boot_id, target->boot_id.size);
}

/* A sandbox may have no /sys. */
static void list_cpus(const char *path, char *list, size_t size)
{
	cpu_set_t allowed;
	int last = 0;

	if (read_text(AT_FDCWD, path, list, size))
		return;
	if (sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
		for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
			last = CPU_ISSET(cpu, &allowed) ? cpu : last;
	}
	format_into(list, size, "0-%d", last);
}

void describe_target(tw_Target *target)
{
	struct sysinfo system = {0};

	sysinfo(&system);
	*target = (tw_Target){.big_endian = NATIVE_ORDER,
			      .page_size = (uint32_t)getpagesize(),
			      .memory = (uint64_t)system.totalram * system.mem_unit};
	name_kernel(target);
	identify_kernel(target);
	list_cpus(CPU_FOLDER "possible", target->possible_cpus, sizeof(target->possible_cpus));
	list_cpus(CPU_FOLDER "online", target->online_cpus, sizeof(target->online_cpus));
}

void describe_online_cpus(struct cpuset *cpus)
{
	char list[sizeof(((tw_Target *)NULL)->online_cpus)];

	list_cpus(CPU_FOLDER "online", list, sizeof(list));
	cpuset_parse(cpus, list);
}

void describe_clocks(tw_Ping *ping)
{
	uint64_t tightest = UINT64_MAX;

	/* An interrupt between the readings would put them out of step. */
	for (int i = 0; i < CLOCK_TRIES; i++) {
		uint64_t before = arch_cycles(), time = clock_now(),
			 spread = arch_cycles() - before;

		if (spread < tightest) {
			tightest = spread;
			ping->target_time = time;
			ping->cycles = before + spread / 2;
			ping->wall_time = clock_read(CLOCK_REALTIME);
		}
	}
}
